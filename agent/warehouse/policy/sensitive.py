"""Which columns look secret or personal, by name and type."""

import re
from functools import lru_cache

from agent.warehouse.catalog import Column

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_]+")

# In these patterns words are joined by "_", so "_?" also finds a name that was written as one word.
_SECRET = re.compile(
    r"""(^|_)(
      [a-z]*pass_?(words?|wd|phrase|code|hash|key)[a-z]* | pwd | pswd | pw | passwort
    | contrase[nñ]a | senha | mot_de_passe
    | (user|login|db|admin|smtp|hashed|encrypted)_?pass | (client|api|app)?secrets? | credentials?
    | (api|access|private|priv|secret|signing|encryption|license|licence|auth|session|ssh|master|crypto
       |activation|recovery|reset|hmac|aws|stripe|totp)_?keys?
    | key_(hash|digest|material) | (access|refresh|auth|api|session|reset|bearer|oauth|csrf|id)?token
    | (access|refresh|auth|api|oauth|session)_tokens | jwt | t?otp | ^salt$ | ^pin$ | pin_(hash|number)
    | (card|atm|security|user|login)_pin | (recovery|backup|security|verification|reset|mfa)_?codes?
    | security_?answer | connection_?string
    | (credit_?|debit_?)?card_?(number|num|no|nr) | (credit|debit)_?card$ | cc_?(number|num|no) | ^pan$
    | card_pan | cvv | cvc | iban | bank_?account(_?(number|num|no)|$) | routing_?number
    | ssn | social_?security(_?(number|num|no)|$) | social_insurance_number | nino | aadhaa?r | cpf
    | national_?(id|identity|identification|insurance)(_?(number|no))? | tax_?(payer_?)?(id_number|number)
    | (^|(?<=customer_)|(?<=employee_)|(?<=personal_))tax_?(payer_?)?id | passport(_?(number|num|no|id)|$)
    | driver_?s?_?licen[cs]e(_?(number|num|no|id)|$)
    )(_|$)""",
    re.VERBOSE,
)
_PERSONAL = re.compile(
    r"""(^|_)(
      [a-z]*e_?mails?(_?addr(ess)?)? | ^mail$ | correo | courriel
    | (tele|cell|mobile|home|work|day|contact|cust)?phones?(_?(number|num|no))?
    | tel | tel[eé]fono? | fax | msisdn
    | mobile(_?(number|num|no)|$) | cell_?(number|no) | contact_?(number|no) | whats_?app
    | (billing|shipping|home|street|postal|mailing|ip|mac)?addr(ess(es)?)?(_?line)? | adresse | direcci[oó]n
    | street | house_?(number|no) | ip$
    | birth_?(date|day) | date_?of_?birth | dob | born_(on|at) | geburtsdatum | fecha_(de_)?nacimiento
    | date_(de_)?naissance
    )(_|$)""",
    re.VERBOSE,
)
# `password_changed_at`, `email_status` and `token_count` say something about the thing, and are not it.
_ABOUT = re.compile(
    r"""^(is|has|num|n|count|total|avg|max|min|uses|requires)_ | ^number_of_
    | _(ids?|uuid|fk|sk|count|counts|type|types|kind|status|state|at|on|date|time|timestamp|expiry|expires
       |expiration|ttl|length|limit|usage|used|cost|price|rate|total|amount|enabled|required|verified|confirmed
       |valid|flag|policy|strength|attempts|version|name|label|provider|scope|scopes|symbol|domain|country|city
       |region|campaign|subject|template|category|source|channel|brand|model|opt_in|opt_out|consent|sent|opens
       |opened|clicks|clicked|bounced|calls|sales|orders|frequency|preference|algorithm|last_4|last_four)$""",
    re.VERBOSE,
)
_KEY_TABLE = re.compile(r"(^|_)(api_?keys?|tokens?|secrets?|credentials?|passwords?|sessions?)$")


def looks_secret(table_name: str, column: Column) -> bool:
    if column.kind in ("boolean", "date", "timestamp"):
        return False
    if column.name.lower() in ("key", "value", "hash", "digest") and column.kind != "integer":
        return bool(_KEY_TABLE.search(_words(table_name)))
    return _names(_SECRET, column.name)


def looks_personal(column: Column) -> bool:
    name = column.name.lower()
    is_count = column.kind == "integer" and name.endswith("s")
    if column.kind == "boolean" or is_count or name.endswith("key"):
        return False
    return _names(_PERSONAL, column.name)


@lru_cache(maxsize=65_536)
def _names(pattern: re.Pattern[str], name: str) -> bool:
    words = _words(name)
    found = list(pattern.finditer(words))
    if not found:
        return False
    # The matched words themselves, as in `national_id` or `birth_date`, do not count as being about it.
    last = found[-1]
    return not _ABOUT.search(f"{words[: last.start(2)]}x{words[last.end(2) :]}")


def _words(name: str) -> str:
    return "_".join(_WORD.findall(name)).lower()
