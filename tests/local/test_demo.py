import re

from hookmap_tools.cli import demo_postgres
from hookmap_tools.cli.demo import run_demo
from hookmap_tools.local.postgres_server import find_binaries
from tests.support.marks import runs_the_stack
from tests.support.policy import watching_functions


@runs_the_stack
def test_the_demo_shows_deliveries_a_failure_and_its_replay(capsys):
    with watching_functions():
        run_demo()
    _, four_places, repeat, failure, replay, missed, postgres = re.split(
        r"\n\d\. ", re.sub(" +", " ", capsys.readouterr().out)
    )

    for line in (
        "Airtable Amount: 49.00 ",
        "Notion Amount: 49 ",
        "Slack text: $49.00 ",
        "amount: 49.00 deal_currency_code: USD",
    ):
        assert line in four_places
    assert repeat.count("sent ch_yen") == 2 and repeat.count("ch_yen 4900 JPY") == 1
    assert "no signature: 401" in repeat and "holds 2 rows" in repeat
    assert "ch_before 12.50 EUR" in failure and "ch_after 15.00 GBP" in failure and "holds 4 rows" in failure
    assert "payments ch_paused: error[no_such_option]" in failure and 'value: "paused"' in failure
    assert "ch_paused 99.00 USD Pending" in replay and "queue holds 0 messages" in replay
    assert "found 1 event" in missed and "ch_missed 25.00 USD" in missed and "holds 6 rows" in missed
    assert "found 0 events" in missed and "Slack holds 1 message about it" in missed
    assert (
        're_Example0001 | 12.50 | USD | succeeded | {"ticket": "4711"}' if find_binaries() else "Skipped"
    ) in postgres


def test_the_demo_says_how_to_get_a_server_if_it_finds_none(monkeypatch):
    monkeypatch.setattr(demo_postgres, "find_binaries", lambda: None)
    [line] = demo_postgres.refund_in_postgres(local=None)
    assert line.startswith("Skipped") and "apt-get install postgresql" in line
