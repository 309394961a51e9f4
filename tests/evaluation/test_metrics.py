import numpy as np
import pytest
import torch
from scipy import stats
from scipy.spatial import distance

from vib2sound.evaluation import METRIC, metrics, references
from vib2sound.evaluation.segments import Agreement
from vib2sound.evaluation.table import HEADINGS, summarize


@pytest.mark.parametrize("levels", [3, 1000])  # with three, most bins tie
@pytest.mark.parametrize("seed", range(3))
def test_distances_match_scipy(seed, levels):
    clean, predicted = np.random.default_rng(seed).integers(levels, size=(2, 40, 9)).astype(float)
    frames = list(zip(clean.T, predicted.T, strict=True))
    np.testing.assert_allclose(metrics.euclidean(clean, predicted), [distance.euclidean(*each) for each in frames])
    np.testing.assert_allclose(metrics.cosine(clean, predicted), [distance.cosine(*each) for each in frames])
    np.testing.assert_allclose(metrics.spearman(clean, predicted), [1 - stats.spearmanr(*each)[0] for each in frames])


@pytest.mark.filterwarnings("error")
def test_silent_frames_have_a_distance_where_scipy_has_none():
    sound, silence = np.arange(5.0), np.zeros(5)
    clean, predicted = np.stack([silence, silence, sound], 1), np.stack([silence, sound, silence], 1)
    assert metrics.cosine(clean, predicted).tolist() == metrics.spearman(clean, predicted).tolist() == [0, 1, 1]
    np.testing.assert_allclose(metrics.euclidean(clean, predicted), [0, *[distance.euclidean(sound, silence)] * 2])


def test_white_noise_has_unit_power_on_the_stated_scale():
    noise = 7 * np.random.default_rng(0).normal(size=50_000)
    assert np.square(metrics.magnitudes(noise, noise)).mean() == pytest.approx(1, abs=0.02)


@pytest.fixture
def call():
    clean, other = np.random.default_rng(0).normal(size=(2, 6000))
    clean[:2000] = clean[4000:] = 0
    return clean, clean + other


def test_only_the_vocalizations_frames_count_and_not_the_level(call):
    clean, mixture = call
    spoilt_outside = np.where(abs(np.arange(6000) - 3000) > 1300, mixture, clean)
    scores = metrics.score_vocalization(spoilt_outside, clean, mixture)
    assert [scores[name] for name in metrics.DISTANCES] == pytest.approx([0, 0, 0], abs=1e-9)
    unseparated = metrics.score_vocalization(mixture, clean, mixture)
    assert unseparated["si_sdr_improvement"] == 0
    assert unseparated == pytest.approx(metrics.score_vocalization(mixture / 1e4, clean / 1e4, mixture / 1e4), rel=1e-4)


def test_a_tenth_of_the_interference_is_20_db(call):
    clean, mixture = call
    scores = metrics.score_vocalization(3 * (clean + 0.1 * (mixture - clean)), clean, mixture)
    assert scores["si_sdr_improvement"] == pytest.approx(20, abs=0.3)


def test_the_evaluate_metric_loads_offline_and_equals_the_functions(call):
    import evaluate

    clean, mixture = call
    loaded = evaluate.load(METRIC).compute(predictions=[mixture / 2], references=[clean], mixtures=[mixture])
    assert loaded == pytest.approx(metrics.score_vocalization(mixture / 2, clean, mixture), abs=1e-4)


def test_the_interval_is_students_over_mixtures():
    values = np.random.default_rng(0).normal(size=(30, 2))
    summary = summarize([[dict.fromkeys(HEADINGS, each) for each in mixture] for mixture in values])["cosine"]
    low, high = stats.ttest_1samp(values.mean(1), 0).confidence_interval()
    assert (summary["mean"] - summary["margin"], summary["mean"] + summary["margin"]) == pytest.approx((low, high))


def test_mvdr_keeps_its_bird_and_cancels_the_other():
    torch.manual_seed(0)
    calls, places = torch.randn(2, 6, 60, dtype=torch.cdouble), torch.randn(2, 4, 6, 1, dtype=torch.cdouble)
    masks = torch.stack([torch.arange(60) < 30, torch.arange(60) >= 30]).double()[:, None].expand(-1, 6, -1)
    images = (calls * masks)[:, None] * places
    assert (references.beamform(images.sum(0), masks) - images[:, 0]).abs().max() < 0.02


def test_mvdr_equals_torchaudios():
    try:
        from torchaudio import functional
    except OSError:
        pytest.skip("this build of torchaudio does not load beside this build of PyTorch")
    torch.manual_seed(0)
    spectra, masks = torch.randn(5, 20, 30, dtype=torch.cdouble).expand(2, -1, -1, -1), torch.rand(2, 20, 30).double()
    covariances = (functional.psd(spectra, each) for each in (masks, 1 - masks))
    weights = functional.mvdr_weights_souden(*covariances, 0, diag_eps=references.LOADING)
    torch.testing.assert_close(references.beamform(spectra[0], masks), functional.apply_beamforming(weights, spectra))


def test_a_hit_shares_over_half_of_its_union_and_unannotated_time_does_not_count():
    agreement = Agreement()
    agreement.add(np.array([[1, 2], [3, 4], [5, 6]]), np.array([[0, 0.5], [1.1, 2.2], [3.6, 4.5], [7, 8]]))
    scores = agreement.scores()
    assert (scores["found"], scores["precision"], scores["recall"], scores["f1"]) == (2, 0.5, 1 / 3, 0.4)
    assert (scores["median_onset_error_ms"], scores["median_offset_error_ms"]) == pytest.approx((100, 200))
