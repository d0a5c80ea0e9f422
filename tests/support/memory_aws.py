"""The stack's table, bucket and secrets in memory, many times faster than moto over HTTP."""

import threading
from functools import cache, partial
from types import SimpleNamespace

import botocore.session
from botocore import xform_name
from botocore.awsrequest import AWSResponse
from botocore.errorfactory import ClientExceptionsFactory
from botocore.exceptions import ClientError
from botocore.hooks import HierarchicalEmitter
from botocore.validate import validate_parameters

from hookmap_tools.local.aws.template import REGION, Template
from tests.support.bucket import MemoryBucket
from tests.support.table import MemoryTable, refusal

_UNUSED_ENDPOINT = "http://127.0.0.1:9"
_BOTOCORE = botocore.session.Session()


class MemorySecrets:
    def __init__(self):
        self._texts = {}

    def put_secret_value(self, SecretId, SecretString):
        self._texts[SecretId] = SecretString
        return {}

    def get_secret_value(self, SecretId):
        if SecretId not in self._texts:
            raise refusal("ResourceNotFoundException")
        return {"SecretString": self._texts[SecretId]}


class MemoryAws:
    """Stands in for `LocalAws`."""

    def fresh(self, **parameters):
        self.services = {"dynamodb": MemoryTable(), "s3": MemoryBucket(), "secretsmanager": MemorySecrets()}
        self._lock = threading.Lock()
        self.template = Template("local-00000000", _UNUSED_ENDPOINT, parameters)
        keys = {"AWS_ACCESS_KEY_ID": "testing", "AWS_SECRET_ACCESS_KEY": "testing"}
        return self.template.variables() | keys | {"AWS_ENDPOINT_URL": _UNUSED_ENDPOINT, "AWS_REGION": REGION}

    def serve(self, session):
        """Answer the calls of every client that `session` makes from now on."""
        for name, service in self.services.items():
            event = str(_service(name).model.service_id.hyphenize())
            session.events.register(f"provide-client-params.{event}", keep_parameters)
            session.events.register_last(f"before-call.{event}", partial(_answer, service, self._lock))
        real_client = session.client

        def client(name, **options):
            # S3's client does more than make calls: it splits uploads and signs links.
            return real_client(name, **options) if name == "s3" else _LightClient(_service(name), session.events)

        session.client = client


def keep_parameters(params, context, **_):
    """`before-call` handlers get only the serialized request, so they read the parameters from the context."""
    context["given"] = params


def _answer(service, lock, model, context, **_):
    try:
        with lock:
            return AWSResponse("", 200, {}, None), getattr(service, xform_name(model.name))(**context["given"])
    except ClientError as error:
        return AWSResponse("", 400, {}, None), error.response


@cache
def _service(name):
    model = _BOTOCORE.get_service_model(name)
    operations = {xform_name(operation): operation for operation in model.operation_names}
    exceptions = ClientExceptionsFactory().create_client_exceptions(model)
    return SimpleNamespace(model=model, operations=operations, exceptions=exceptions)


class _LightClient:
    """A boto3 client that validates parameters and emits the events that tests listen to, but builds no request."""

    def __init__(self, service, events):
        self._service = service
        self.exceptions = service.exceptions
        self.meta = SimpleNamespace(events=HierarchicalEmitter(), service_model=service.model, region_name=REGION)
        self._emitters = self.meta.events, events  # A copy of the session's would take longer than most tests' calls.

    def __getattr__(self, method):
        if method not in self._service.operations:
            raise AttributeError(method)
        model = self._service.model.operation_model(self._service.operations[method])
        call = vars(self)[method] = partial(
            self._call, model, f"{model.service_model.service_id.hyphenize()}.{model.name}"
        )
        return call

    def _call(self, model, event, /, **params):
        context = {}
        self._emit(f"provide-client-params.{event}", params=params, model=model, context=context)
        validate_parameters(params, model.input_shape)
        request = {"headers": {}, "context": context, "url": _UNUSED_ENDPOINT}
        for emitter in self._emitters:
            _, answer = emitter.emit_until_response(
                f"before-call.{event}", model=model, params=request, context=context
            )
            if answer:
                break
        response, reply = answer
        self._emit(f"after-call.{event}", http_response=response, parsed=reply, model=model, context=context)
        if response.status_code >= 300:
            raise self.exceptions.from_code(reply["Error"]["Code"])(reply, model.name)
        return reply

    def _emit(self, event, **details):
        for emitter in self._emitters:
            emitter.emit(event, **details)
