"""The page's built-in examples. All are simulated."""

from vib2sound_data.simulator.group import SimulatedGroup, simulate_group

DURATION_S = 3.0
STUCK_VALUE = 750_000.0  # where a lost BirdPark sensor stays


def a_pair() -> SimulatedGroup:
    return simulate_group(birds=2, duration_s=DURATION_S, seed=3, pause_s=0.2)


def a_group_of_four() -> SimulatedGroup:
    return simulate_group(birds=4, duration_s=DURATION_S, seed=1, pause_s=0.2)


def a_failing_sensor() -> SimulatedGroup:
    """The second bird's sensor is lost halfway, so its later calls go to the residual."""
    group = simulate_group(birds=2, duration_s=DURATION_S, seed=2, pause_s=0.2)
    group.recording.accelerometers[1, group.recording.length // 2 :] = STUCK_VALUE
    return group


EXAMPLES = {"A pair": a_pair, "A group of four": a_group_of_four, "A failing sensor": a_failing_sensor}
