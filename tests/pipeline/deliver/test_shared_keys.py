"""Keys that events of several kinds, or with no time, have in common."""

from itertools import permutations
from urllib.parse import urlencode

from tests.support.tables import CONNECTIONS, column, mapped
from tests.support.world import codes

TWILIO = {"connections.yaml": CONNECTIONS["connections.yaml"].replace("{type: hubspot}", "{type: twilio}")}
TWILIO["connections.yaml"] = TWILIO["connections.yaml"].replace("hubspot:", "sms:")


def status(world, message, name):
    world.deliver("sms", urlencode({"MessageSid": f"SM{message}", "MessageStatus": name, "To": "+1555"}).encode())
    world.clock.sleep(2)


def test_a_messages_statuses_go_by_its_lifecycle_however_late_they_come(make_world):
    world = make_world(files=TWILIO | mapped("texts", "connection: sms, key: MessageSid", {"Status": "MessageStatus"}))
    for message, order in enumerate(permutations(["queued", "sent", "delivered"])):
        for name in order:
            status(world, message, name)
    assert list(column(world, "texts", "Status").values()) == ["delivered"] * 6


def test_but_the_next_message_to_a_number_comes_after_them(make_world):
    world = make_world(files=TWILIO | mapped("texts", "connection: sms, key: To", {"Status": "MessageStatus"}))
    status(world, 1, "delivered")
    status(world, 2, "sent")
    assert column(world, "texts", "Status") == {"+1555": "sent"}


def github(world, event_type, subject, second=0):
    record = {"id": 7, "node_id": subject, "title": subject, "updated_at": f"2026-01-01T00:00:0{second}Z"}
    world.deliver("github", {"action": event_type.partition(".")[2], subject: record}, event_type=event_type)


def test_an_issue_neither_overwrites_nor_deletes_a_pull_request_with_its_id(make_world):
    source = "connection: github, events: [issues.*, pull_request.*], deleteOn: [issues.deleted]"
    world = make_world(files=CONNECTIONS | mapped("work", source, {"Title": "title"}))
    github(world, "pull_request.opened", "pull_request")
    github(world, "issues.edited", "issue", 1)
    assert [codes(run) for run in world.runs(status="failed")] == [["key_of_another_kind"]]
    github(world, "issues.deleted", "issue", 2)
    assert column(world, "work", "Title") == {"7": "pull_request"}


def test_a_key_that_the_mapping_names_joins_what_it_likes(make_world):
    world = make_world(files=CONNECTIONS | mapped("work", "connection: github, key: id", {"Title": "title"}))
    github(world, "pull_request.opened", "pull_request")
    github(world, "issues.edited", "issue", 1)
    assert column(world, "work", "Title") == {"7": "issue"}
