"""The server that a plugin starts: its death, and the keys that it inherits."""

import pytest

# Made up.
KEY = "sk-m4deUp7secret9m4deUp"


@pytest.mark.parametrize(("runner", "options"), [("pytest", []), ("pytest", ["-n1"]), ("vitest", [])])
def test_the_test_that_meets_the_servers_death_says_so_and_the_later_ones_run(run, runner, options):
    ran = run(runner, "deaths", *options)
    met = ["dies at the end", "dies and expects a failure", "dies and skips", "dies in one trial of three"]
    assert (sorted(ran.not_passed), ran.reached) == (sorted(met), []), ran.output
    assert all("the stuntbox server died (signal" in ran.results[name] for name in met), ran.output
    assert runner == "vitest" or "4 errors" in ran.output


def test_a_key_in_the_environment_is_neither_printed_nor_kept(run, runner, tmp_path):
    ran = run(runner, "keys", SHOP_API_KEY=KEY, STUNTBOX_KEEP=str(tmp_path / "kept"), STUNTBOX_KEEP_ALL="1")
    kept = [file.read_text() for file in (tmp_path / "kept").iterdir()]
    assert len(ran.not_passed) == 3 and "MASKED_KEY" in ran.output and all("MASKED_KEY" in text for text in kept)
    assert kept and KEY not in "".join([ran.output, *kept, *ran.results.values()]), ran.output
