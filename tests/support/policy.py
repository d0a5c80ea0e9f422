"""Holds AWS calls against the policies in template.yaml, which neither emulator judges rightly."""

import re
from contextlib import contextmanager
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from unittest.mock import patch

from hookmap.store.aws.clients import Aws
from hookmap_tools.local.aws.template import ACCOUNT, REGION, Template

# The operations that IAM knows under another name.
ACTIONS = {
    "sqs:ChangeMessageVisibilityBatch": "sqs:ChangeMessageVisibility",
    "sqs:DeleteMessageBatch": "sqs:DeleteMessage",
    "sqs:SendMessageBatch": "sqs:SendMessage",
    "s3:CompleteMultipartUpload": "s3:PutObject",
    "s3:CreateMultipartUpload": "s3:PutObject",
    "s3:HeadObject": "s3:GetObject",
    "s3:ListObjectsV2": "s3:ListBucket",
    "s3:UploadPart": "s3:PutObject",
}
TRANSACTED = {"Put": "PutItem", "Update": "UpdateItem", "Delete": "DeleteItem", "ConditionCheck": "ConditionCheckItem"}


class PolicyError(AssertionError):
    pass


@dataclass(frozen=True)
class Need:
    action: str
    resource: str
    leading_keys: tuple = ()


@dataclass
class Watch:
    """Pairs of a function's name and a `Need`. Code that catches the `PolicyError` still leaves its violation here."""

    calls: list = field(default_factory=list)
    violations: list = field(default_factory=list)


def watch(session, function_name, *, into=None, raising=True):
    """Judge the calls of every client that `session` makes from now on as `WebhookFunction`'s, say.

    The resources must be those of a `LocalAws`. A client that exists already is not watched.
    """
    seen = into or Watch()

    def judge(params, model, **_):
        for need in needs_of(model.service_model.signing_name, model.name, params):
            seen.calls.append((function_name, need))
            if not allows(function_name, need):
                seen.violations.append((function_name, need))
                if raising:
                    raise PolicyError(f"template.yaml does not let {function_name} do {need}")

    session.events.register("provide-client-params", judge)
    return seen


@contextmanager
def watching_functions():
    """Watch every function that a `LocalStack` runs meanwhile, and fail at the end if one overstepped."""
    seen, make = Watch(), Aws.__init__

    def make_watched(aws, env, **options):
        make(aws, env, **options)
        if "AWS_LAMBDA_FUNCTION_NAME" in env:
            watch(aws.session, env["AWS_LAMBDA_FUNCTION_NAME"], into=seen)

    with patch.object(Aws, "__init__", make_watched):
        yield seen
    if seen.violations:
        raise PolicyError(f"template.yaml does not allow {set(seen.violations)}")


def needs_of(service, operation, params):
    action = ACTIONS.get(f"{service}:{operation}", f"{service}:{operation}")
    match service:
        case "dynamodb":
            return _table_needs(operation, params)
        case "sqs" if "QueueUrl" in params:
            return [Need(action, f"arn:aws:sqs:{REGION}:{ACCOUNT}:{params['QueueUrl'].rpartition('/')[2]}")]
        case "s3" if "Bucket" in params:
            resource = "/".join([f"arn:aws:s3:::{params['Bucket']}", *([params["Key"]] if "Key" in params else [])])
            tags = action == "s3:PutObject" and "Tagging" in params
            return [Need(action, resource), *([Need("s3:PutObjectTagging", resource)] if tags else [])]
        case "secretsmanager" if "SecretId" in params:
            return [Need(action, f"arn:aws:secretsmanager:{REGION}:{ACCOUNT}:secret:{params['SecretId']}-AbCdEf")]
    return [Need(action, "*")]


def _table_needs(operation, params):
    if operation == "TransactWriteItems":
        parts = [part for item in params["TransactItems"] for part in item.items()]
        return [need for kind, request in parts for need in _table_needs(TRANSACTED[kind], request)]
    table = f"arn:aws:dynamodb:{REGION}:{ACCOUNT}:table/"
    if "RequestItems" in params:
        return [
            Need(f"dynamodb:{operation}", table + name, _batch_keys(request))
            for name, request in params["RequestItems"].items()
        ]
    index = f"/index/{params['IndexName']}" if "IndexName" in params else ""
    item = params.get("Key") or params.get("Item")
    keys = (item["pk"]["S"],) if item else _queried_key(params)
    return [Need(f"dynamodb:{operation}", table + params.get("TableName", "") + index, keys)]


def _batch_keys(request):
    return tuple(key["pk"]["S"] for key in request["Keys"]) if "Keys" in request else ()


def _queried_key(params):
    found = re.match(r"#pk = (:\w+)", params.get("KeyConditionExpression", ""))
    return (params["ExpressionAttributeValues"][found[1]]["S"],) if found else ()


@lru_cache(maxsize=1024)
def allows(function_name, need):
    stack = re.search(r"local-[0-9a-f]{8}", need.resource)
    return bool(stack) and any(_grants(statement, need) for statement in statements_of(function_name, stack[0]))


@cache
def statements_of(function_name, stack):
    policies = Template(stack, "").function(function_name).get("Policies", [])
    return [statement for policy in policies for statement in policy["Statement"]]


def _grants(statement, need):
    assert statement.keys() <= {"Effect", "Action", "Resource", "Condition"} and statement["Effect"] == "Allow"
    match statement.get("Condition"):
        case None:
            holds = True
        case {"ForAllValues:StringEquals": {"dynamodb:LeadingKeys": keys, **other}, **more} if not other and not more:
            holds = bool(need.leading_keys) and set(need.leading_keys) <= set(keys)
        case {"ForAllValues:StringLike": {"dynamodb:LeadingKeys": keys, **other}, **more} if not other and not more:
            holds = bool(need.leading_keys) and all(_fits(key, keys) for key in need.leading_keys)
        case unknown:
            raise PolicyError(f"cannot judge the condition {unknown}")
    return holds and _fits(need.action, statement["Action"]) and _fits(need.resource, statement["Resource"])


def _fits(name, patterns):
    return any(fnmatchcase(name, pattern) for pattern in ([patterns] if isinstance(patterns, str) else patterns))
