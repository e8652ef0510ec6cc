import numpy as np
import pytest

import privgame as pg
from privgame.saved.checkpoints import Checkpoint, fingerprint, solving_identity


def test_a_saved_file_of_version_1_opens(data):
    assert Checkpoint(data / "checkpoint-v1.jsonl").read() == {"a": {"é": [1.5, None]}, "b": "two"}


def test_a_file_torn_anywhere_keeps_its_whole_records_and_can_grow(data, tmp_path):
    whole, checkpoint = (
        (data / "checkpoint-v1.jsonl").read_bytes().rstrip(),
        Checkpoint(tmp_path / "c"),
    )
    for length in range(len(whole)):
        checkpoint.path.write_bytes(whole[:length])
        kept = checkpoint.read()
        assert list(kept) == ["a"] * (length >= whole.rindex(b"\n"))
        checkpoint.add("c", 3)
        assert checkpoint.read() == kept | {"c": 3}


def test_an_altered_record_is_passed_over(data, tmp_path):
    (tmp_path / "c").write_text((data / "checkpoint-v1.jsonl").read_text().replace("1.5", "2.5"))
    assert list(Checkpoint(tmp_path / "c").read()) == ["b"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"format": "privgame-checkpoint", "version": 2}', "version 2"),
        ("my notes", "not a privgame-checkpoint"),
        ("\nmy notes", "not a privgame-checkpoint"),
    ],
)
def test_a_newer_or_foreign_file_is_refused(tmp_path, text, message):
    (tmp_path / "c").write_text(text)
    with pytest.raises(pg.InputError, match=message):
        Checkpoint(tmp_path / "c").read()


@pytest.mark.parametrize("size", [3, 500])
def test_a_fingerprint_follows_everything_in_a_game(size):
    def game(shift=1, **settings):
        return pg.Game(
            pg.Chain(np.roll(np.eye(size), shift, 1), prior=np.ones(size) / size), ["0"], **settings
        )

    games = [game(), game(-1), game(power=1), game(omega=2), game().replace(sensitive=["1"])]
    assert len({fingerprint(each) for each in games}) == len(games)
    assert fingerprint(game()) == fingerprint(games[0])


def test_a_plug_ins_identity_follows_its_text_and_its_neighbours(tmp_path):
    main, neighbour = tmp_path / "mine.py", tmp_path / "checkpoint_neighbour.py"
    seen = set()
    for level, comment in ((1, ""), (0, ""), (0, "# changed")):
        neighbour.write_text(f"LEVEL = {level}")
        main.write_text(f"import checkpoint_neighbour\nrule = len {comment}")
        seen.add(fingerprint(solving_identity({"solver": f"{main}:rule"})))
    assert len(seen) == 3


def test_a_checkpoint_is_for_its_owner_alone_even_if_an_older_one_was_not(tmp_path):
    checkpoint = Checkpoint(tmp_path / "c")
    for key in "ab":
        checkpoint.add(key, 1)
        assert checkpoint.path.stat().st_mode & 0o777 == 0o600
        checkpoint.path.chmod(0o644)
