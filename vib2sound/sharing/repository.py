"""A repository on the Hub. It is private unless the user says otherwise."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub import HfApi, get_token

from vib2sound_data.errors import InputError


class Repository:
    """Making one checks the token and the right to write, so that neither fails after hours of work."""

    def __init__(self, name: str, kind: str, public: bool) -> None:
        if not get_token():
            raise InputError("no Hugging Face token; run `hf auth login`, or set HF_TOKEN to one that may write")
        self.name, self._kind, self._api = name, kind, HfApi()
        with self._errors("could not be created"):
            sdk = "gradio" if kind == "space" else None
            self.url = self._api.create_repo(name, repo_type=kind, private=not public, exist_ok=True, space_sdk=sdk)
            self.name = self.url.repo_id
            self.private = bool(self._api.repo_info(self.name, repo_type=kind).private)
        if not (self.private or public):
            raise InputError(f"{self.name}: already exists and is public; add --public, or choose another name")

    def upload(self, folder: Path, message: str) -> None:
        """In one commit. Shards of an earlier dataset go, or they would be mixed with the new ones."""
        with self._errors("the upload failed"):
            self._api.upload_folder(
                repo_id=self.name,
                folder_path=folder,
                repo_type=self._kind,
                commit_message=message,
                delete_patterns="data/*.parquet" if self._kind == "dataset" else None,
            )

    @contextmanager
    def _errors(self, fault: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # the client raises its own kinds, its HTTP library's, and ValueError
            cause = getattr(error, "server_message", None) or " ".join(str(error).split())[:200]
            raise InputError(f"{self.name}: {fault} ({cause})") from error
