import pytest

from cairn.base import text

WIDE = ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]


@pytest.mark.parametrize("encoding", ["utf-8", *WIDE])
def test_a_file_with_a_byte_order_mark_is_read_and_written_back_alike(encoding):
    data = "\ufeffcafé\r\n".encode(encoding)

    assert text.as_text(data) == "café\r\n"
    assert text.encode_like("thé\r\n", data) == "\ufeffthé\r\n".encode(encoding)


@pytest.mark.parametrize("data", [b"a\0bc", b"\0a", *("note".encode(encoding) for encoding in WIDE)])
def test_nuls_are_not_taken_for_a_wide_encoding(data):
    assert text.as_text(data) is None
    with pytest.raises(UnicodeDecodeError, match="without a byte order mark"):
        text.decode(data)
