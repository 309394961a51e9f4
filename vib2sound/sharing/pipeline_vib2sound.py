"""`Separator` as a transformers pipeline. A copy of this file lies beside each checkpoint's weights."""

from typing import Any

from transformers import Pipeline

try:  # outside a `try`, transformers would tell users to install whatever has this name on a package index
    from vib2sound import Separator
except ImportError as error:
    raise ImportError("this pipeline needs the Vib2Sound project, installed from its source") from error


class Vib2SoundPipeline(Pipeline):
    """Takes a dict of the arguments of `Separator`, and returns its result as a dict."""

    _load_processor = _load_image_processor = _load_video_processor = _load_tokenizer = False  # type: ignore[assignment]

    def _sanitize_parameters(self, **kwargs: Any) -> tuple[dict, dict, dict]:
        return {}, {}, {}

    def preprocess(self, input_: dict[str, Any], **parameters: Any) -> dict[str, Any]:
        return {"sample_rate" if name == "sampling_rate" else name: value for name, value in input_.items()}

    def _forward(self, input_tensors: dict[str, Any], **parameters: Any) -> Any:
        return Separator(self.model)(**input_tensors)  # type: ignore[arg-type]

    def postprocess(self, model_outputs: Any, **parameters: Any) -> dict[str, Any]:
        return dict(vars(model_outputs))
