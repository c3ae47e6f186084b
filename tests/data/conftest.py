import pytest

from pmxreport.chapters.diagnostics.params import Diagnostics
from pmxreport.data.measurements import read_measurements
from pmxreport.data.read import read_whole
from support import in_folder


@pytest.fixture
def save(tmp_path):
    """Write a file, from text or bytes, exactly as given."""

    def write(name, content):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def whole(save):
    """All the columns of a file with this content."""
    return lambda content: read_whole(save("data", content))


@pytest.fixture
def chapter(tmp_path, save):
    """Parameters for DV and PRED by ID. Text or bytes for `data` are saved as a file of that name."""

    def make(data, **keys):
        if isinstance(data, str | bytes):
            data = save("data", data).name
        values = {"data": data, "subject": "ID", "observation": "DV", "predictions": ["PRED"]} | keys
        return in_folder(Diagnostics, tmp_path, values)

    return make


@pytest.fixture
def read(chapter):
    return lambda data, **keys: read_measurements(chapter(data, **keys))


@pytest.fixture
def sdtab():
    """The text of a NONMEM table in the default format."""

    def text(names, *records, number=1):
        lines = [f"TABLE NO. {number:2}", " " + "".join(f"{name:<12}" for name in names.split()).rstrip()]
        return "\n".join([*lines, *("".join(f"{value:12.4E}" for value in row) for row in records), ""])

    return text
