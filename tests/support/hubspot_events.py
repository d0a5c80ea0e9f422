"""HubSpot's webhooks about contacts, each a list of one event."""

from itertools import count

_ids = count(1)


def happened(kind, second, contact, **more):
    when = 1_750_000_000_000 + second * 1000
    return [
        {"subscriptionType": f"contact.{kind}", "eventId": next(_ids), "occurredAt": when, "objectId": contact, **more}
    ]


def change(second, contact, name, value):
    return happened("propertyChange", second, contact, propertyName=name, propertyValue=value)


def merge(second, primary, other, new=None):
    return happened("merge", second, primary, primaryObjectId=primary, mergedObjectIds=[other], newObjectId=new)


def with_token(world, token):
    """With one, HubSpot's API knows of all that is posted."""
    api, post = world.let_read("hubspot", "token-for-tests" if token else None), world.post

    def learn_and_post(connection, content, event_type=None):
        api.learn(content)
        post(connection, content, event_type)

    world.post = learn_and_post
    return world
