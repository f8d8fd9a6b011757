"""Bytes become the text that was typed, or an error that shows the choice."""

import pytest

from pgm_engine import FileFormatError, files


@pytest.mark.parametrize(
    "words", ["Straße Köln", "Tromsø", "niño", "città", "Genève très", "København café", "Citroën"]
)
def test_a_few_western_words_are_read_as_typed(words):
    text = "city,n\n" + "".join(f"{word},1\n" for word in words.split())
    assert files.decode(text.encode("cp1252"), "a.csv") == text


def test_bytes_that_fit_two_encodings_are_refused_with_both_readings():
    content = "city\nPlzeň\n".encode("cp1250")
    with pytest.raises(FileFormatError, match=r"'Plzeň'.*encoding="):
        files.decode(content, "a.csv")
    assert files.decode(content, "a.csv", "cp1250") == "city\nPlzeň\n"
