"""A repository on the Hub. It is private unless the user says otherwise."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub import HfApi, get_token

from vib2sound_data.errors import InputError


class Repository:
    def __init__(self, name: str, kind: str, public: bool) -> None:
        if not get_token():
            raise InputError("no Hugging Face token; run `hf auth login`, or set HF_TOKEN to one that may write")
        self.name, self._kind, self._public, self._api = name, kind, public, HfApi()
        with self._errors("the Hub does not take the token"):
            self.name = name if "/" in name else self._api.get_full_repo_name(name)

    def create(self) -> str:
        """Create it unless it exists, which also proves the right to write. Returns its address and who can see it."""
        with self._errors("could not be created"):
            sdk, private = "gradio" if self._kind == "space" else None, not self._public
            url = self._api.create_repo(self.name, repo_type=self._kind, private=private, exist_ok=True, space_sdk=sdk)
            is_private = self._api.repo_info(self.name, repo_type=self._kind).private
        if private and not is_private:
            raise InputError(f"{self.name}: already exists and is public; add --public, or choose another name")
        return f"{url} ({'private' if is_private else 'public'})"

    def upload(self, folder: Path, message: str) -> None:
        """Shards of an earlier dataset go, or they would be mixed with the new ones."""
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
