"""The settings of a `webhook` connection, which are also the keys of a sender's data file, and their checks."""

from dataclasses import dataclass
from typing import Annotated, Literal

from hookmap.sources.kit.batches import check_each
from hookmap.sources.kit.configurable import HEADER_NAME, ConfigurableSource, Places
from hookmap.sources.kit.declared import Fields, RecordRule
from hookmap.sources.kit.handshakes import Handshake, Replies, check_handshake, check_replies
from hookmap.sources.kit.request_parts import PLACEHOLDER, check_reference
from hookmap.sources.kit.settings import About, RecordPathsChecked, camel_case, check_address
from hookmap.sources.kit.signature import Encoding, Hash, SecretEncoding, TimeUnit

SIGNED = ("hmac", "ecdsa", "ed25519")
_FOR_SIGNATURES = (
    "other_headers", "signature_field", "separator", "encoding", "secret_encoding", "signs", "time_header",
    "time_field", "time_prefix", "time_unit", "tolerance", "nonce_field", "public_url",
)  # fmt: skip
_GOES_WITH = {
    "header": ("token", *SIGNED),
    "query": ("token",),
    "hash": ("hmac",),
    "prefix": ("token", *SIGNED),
    "username": ("basic",),
    **dict.fromkeys(_FOR_SIGNATURES, SIGNED),
}


@dataclass(frozen=True, kw_only=True)
class WebhookSettings(ConfigurableSource):
    auth: Annotated[
        Literal["token", "hmac", "basic", "ecdsa", "ed25519", "none"], About("How the sender authenticates.")
    ] = "token"
    header: Annotated[
        str | None, About("The header with the token or signature. By default Authorization, or X-Signature for hmac.")
    ] = None
    query: Annotated[str | None, About("The query parameter with the token, instead of a header.")] = None
    hash: Annotated[Hash | None, About("The HMAC's hash; sha256 by default.")] = None
    encoding: Annotated[Encoding | None, About("The signature's encoding; hex by default.")] = None
    prefix: Annotated[str | None, About("Text that comes before the token or signature, such as v1=.")] = None
    username: Annotated[str | None, About("For Basic authentication. Without it, the secret is user:password.")] = None
    event_id: Annotated[
        Places, About("Where the event's id is: a path, or {header: NAME}. Several are joined; the first is needed.")
    ] = None

    signs: Annotated[str | None, About("What is signed, such as {time}.{body}. By default {body}.")] = None
    separator: Annotated[str | None, About("What separates the parts of the signature's header.")] = None
    other_headers: Annotated[list[str] | None, About("More headers that may hold a signature. * is a wildcard.")] = None
    signature_field: Annotated[str | None, About("The body's field with the signature, instead of a header.")] = None
    secret_encoding: Annotated[SecretEncoding | None, About("How to decode the secret; text by default.")] = None
    time_header: Annotated[str | None, About("The header with the signed time.")] = None
    time_field: Annotated[str | None, About("The body's field with the signed time.")] = None
    time_prefix: Annotated[str | None, About("What starts the signed time in the signature's header, as t=.")] = None
    time_unit: Annotated[TimeUnit | None, About("The signed time's unit; seconds by default.")] = None
    tolerance: Annotated[int | None, About("How many seconds the signed time may be from now.")] = None
    nonce_field: Annotated[str | None, About("A signed field that may come with one body only.")] = None
    public_url: Annotated[
        str | None, About("The webhook's URL as the sender has it, without its query, where a proxy changes it.")
    ] = None

    handshakes: Annotated[list[Handshake] | None, About("The requests that check the URL, and their answers.")] = None
    replies: Annotated[Replies | None, About("The status and body for accepted, rejected and retry.")] = None

    json_field: Annotated[str | None, About("The form field that holds JSON.")] = None
    each: Annotated[str | list[str] | None, About("The events of a batch, such as events[*] or $[*].")] = None
    default_type: Annotated[str | None, About("The type of an event that names none.")] = None
    kinds: Annotated[list[str] | None, About("The starts of event types that name a kind of object.")] = None
    records: Annotated[
        dict[str, RecordRule] | None, RecordPathsChecked(), About("The default record and key, by event type pattern.")
    ] = None
    key_optional: Annotated[bool | None, About("Whether an event that lacks the default key is a new record.")] = None
    whole_records: Annotated[
        bool | None, About("Whether a member that an event leaves out is empty (true) or unchanged (false).")
    ] = None
    whole_objects: Annotated[
        list[str] | None, About("With wholeRecords: patterns of other objects that are whole, such as content.*.")
    ] = None
    fields: Annotated[Fields | None, About("Which fields hold money, times, numbers or markup.")] = None
    money_unit: Annotated[
        Literal["minor", "major", "unconfirmed"] | None, About("Whether amounts count cents or dollars.")
    ] = None
    exponents: Annotated[dict[str, int] | None, About("Decimals by currency, where they are not ISO 4217's.")] = None
    test_mode: Annotated[dict[str, str] | None, About("What marks a test event, as {field:live: 'false'}.")] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, schemes in _GOES_WITH.items():
            if getattr(self, name) is not None and self.auth not in schemes:
                raise ValueError(
                    f"{camel_case(name)} goes with auth: {' or '.join(schemes)}, not with auth: {self.auth}."
                )
        self._check_headers()
        if self.auth in SIGNED:
            self._check_signed_parts()
            self._check_signed_time()
        check_address("publicUrl", self.public_url)
        for handshake in self.handshakes or ():
            check_handshake(handshake, has_hmac=self.auth == "hmac")
        check_replies(self.replies or {})
        for path in self.batch_paths:
            check_each(path)
        for reference in self.test_mode or ():
            check_reference("testMode", reference)
        if not all(code.isupper() and 0 <= places <= 8 for code, places in (self.exponents or {}).items()):
            raise ValueError("exponents gives 0 to 8 decimals by upper-case code, as in {ISK: 2}.")

    def _check_headers(self) -> None:
        if self.query is not None and (self.header is not None or not self.query):
            raise ValueError("The token is in one place: name either a header or a query parameter.")
        for header in (self.header, self.time_header):
            if header is not None and not HEADER_NAME.fullmatch(header):
                raise ValueError(f"{header!r} is not the name of a header.")
        if self.auth_header in ("content-type", *self.named_headers()):
            raise ValueError(f"The header {self.auth_header} holds the credential, so it cannot be kept.")

    def _check_signed_parts(self) -> None:
        signed = self.signed_references
        for reference in signed:
            check_reference("signs", reference, "time")
        if not any(reference == "body" or reference.startswith("field:") for reference in signed):
            raise ValueError("signs has to include {body}, or some {field:NAME}.")
        if self.signature_field and (self.header or "body" in signed):
            raise ValueError("signatureField goes with no header, and with a `signs` that names fields and not {body}.")
        if self.nonce_field and (f"field:{self.nonce_field}" not in signed or "time" not in signed):
            raise ValueError("nonceField has to be in `signs`, and so has {time}.")
        if self.auth != "hmac" and self.secret_encoding in (None, "text"):
            raise ValueError("secretEncoding has to say whether the public key is in hex or base64.")

    def _check_signed_time(self) -> None:
        signed = self.signed_references
        places = sum(place is not None for place in (self.time_header, self.time_field, self.time_prefix))
        if places > 1 or (not places and ("time" in signed or self.time_unit or self.tolerance is not None)):
            raise ValueError("signs, timeUnit and tolerance need one of timeHeader, timeField and timePrefix.")
        if places and "time" not in signed and not (self.time_field and "body" in signed):
            raise ValueError("signs has to include {time}, or anyone could change the time.")
        if self.time_prefix is not None and not self.separator:
            raise ValueError("timePrefix needs a separator.")
        if self.tolerance is not None and self.tolerance < 1:
            raise ValueError("tolerance is a number of seconds, 1 or more.")

    def places(self) -> dict[str, Places]:
        return {**super().places(), "event_id": self.event_id}

    @property
    def auth_header(self) -> str:
        return (self.header or ("x-signature" if self.auth in SIGNED else "authorization")).lower()

    @property
    def signed_references(self) -> list[str]:
        return PLACEHOLDER.findall(self.signs or "{body}")

    @property
    def batch_paths(self) -> list[str]:
        return [self.each] if isinstance(self.each, str) else self.each or []
