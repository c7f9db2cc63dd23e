"""Reading and replacing a person's own files."""

import tempfile
from itertools import count
from pathlib import Path

from core.errors import Refusal


def unusable(path: Path, problem: str) -> Refusal:
    return Refusal("unusable_file", f"{path}: {problem}.")


def read(path: Path) -> str:
    """A file's text. Empty if it is not there."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        return ""
    except UnicodeDecodeError:
        raise unusable(path, "it is not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise unusable(path, f"it cannot be read ({error.strerror})") from None


def save(path: Path, text: str) -> str:
    """Back a file up and replace it, for its owner alone and with its own line endings. Returns what was done."""
    try:
        before = path.read_bytes() if path.exists() else None
        after = text.replace("\n", "\r\n" if before and b"\r\n" in before else "\n").encode()
        if after == before:
            path.chmod(0o600)
            return "unchanged"
        if before is None:
            _replace(path, after)
            return "created"
        names = (f"{path.name}.bak{number or ''}" for number in count())
        backup = next(backup for backup in map(path.with_name, names) if not backup.exists())
        _replace(backup, before)
        _replace(path, after)
    except OSError as error:
        raise unusable(path, f"it cannot be written ({error.strerror})") from None
    return f"updated; the old one is {backup.name}"


def _replace(path: Path, content: bytes) -> None:
    # Through any link, since people keep these files among their dotfiles.
    target = path.resolve()
    target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=target.parent, prefix=f"{target.name}.", delete_on_close=False) as draft:
        draft.write(content)
        draft.close()
        Path(draft.name).replace(target)
