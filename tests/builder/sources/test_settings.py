from pathlib import Path

import pytest

from textrbl_ds import InputError
from textrbl_ds.builder.sources.settings import Settings, read_settings


def read(rows):
    Path("clips.csv").write_text(f"video_id,split,start,end\n{rows}\n")
    return read_settings(Path("clips.csv"), {"shop": Path("shop.mp4")})


@pytest.mark.parametrize("end", ["1200", "1200.0", "+1200", "1.2E+03"])
def test_a_frame_as_a_spreadsheet_spells_it(end):
    assert read(f"shop,test,0,{end}") == ({"shop": Settings("test", 0, 1200)}, [])


@pytest.mark.parametrize("end", ["-1", "1.5", "nan", "inf", "1e30", "late"])
def test_what_is_no_frame_is_refused(end):
    with pytest.raises(InputError, match=r"record 1: end is .* frame number"):
        read(f"shop,test,0,{end}")


def test_a_split_without_its_video_is_refused_and_totals_are_passed_over():
    with pytest.raises(InputError, match="record 1: it has a split but no video_id"):
        read(",test,,")
    settings, notes = read("shop,test,2,9\nTotal,,2,9")
    assert list(settings) == ["shop"] and "not used" in notes[0]
