"""Reading where a store is. No error repeats the text, which may hold a password."""

import os
import re
from pathlib import Path

import sqlalchemy as sa

from hedgerow.errors import InputError, MissingExtraError

Location = str | os.PathLike[str]
POSTGRESQL = "postgresql+psycopg"
FORMS = "a store is a file's path, sqlite:///PATH or postgresql://USER:PASSWORD@HOST/DATABASE"
# Only libpq reads these: a string of keywords, and a URL with several hosts.
KEYWORDS = re.compile(r"\s*(\w+\s*=.*\s)?(host|hostaddr|port|dbname|user|password|service|sslmode)\s*=")
MANY_HOSTS = re.compile(r"postgres(?:ql)?(?:\+psycopg)?(://(?:[^@]*@)?[^@/?]*,[^@]*)")


def parse_url(location: Location) -> sa.URL:
    text = os.fspath(location) if isinstance(location, str | os.PathLike) else ""
    if many := MANY_HOSTS.fullmatch(text):
        return from_libpq(f"postgresql{many[1]}")
    if isinstance(location, str) and KEYWORDS.match(text):
        return from_libpq(text)
    try:
        url = sa.make_url(text) if ":/" in text[2:] else sa.URL.create("sqlite", database=text)
    except (sa.exc.ArgumentError, ValueError):
        raise InputError(FORMS) from None
    if url.drivername in ("postgres", "postgresql", POSTGRESQL):
        if "@" in f"{url.host}{url.database}" or text.count("@") > 1:
            raise InputError("write an @ in the store's user name or password as %40")
        return url.set(drivername=POSTGRESQL)
    names_a_file = not url.host and url.database not in (None, "", ":memory:")
    if url.drivername != "sqlite" or not names_a_file or "password=" in text:
        raise InputError(FORMS)
    return sa.URL.create("sqlite", database=str(Path(str(url.database)).expanduser().resolve()))


def from_libpq(text: str) -> sa.URL:
    try:
        import psycopg
    except ImportError:
        raise MissingExtraError("A PostgreSQL store", "postgres") from None
    try:
        given = {name: str(value) for name, value in psycopg.conninfo.conninfo_to_dict(text).items()}
    except psycopg.Error:
        raise InputError(f"the store is not a valid PostgreSQL connection string; {FORMS}") from None
    user, database = given.pop("user", None), given.pop("dbname", None)
    # Part of a password may have been taken for one of these, which messages show.
    if re.search("@|://|=", database or "") or not re.fullmatch("[0-9,]*", given.get("port", "")):
        raise InputError("the store's port or database is not valid; in a URL, write @ as %40 and / as %2F")
    if "," in given.get("host", "") and "," not in given.get("port", ","):
        given["port"] = ",".join([given["port"]] * (given["host"].count(",") + 1))
    return sa.URL.create(POSTGRESQL, user, database=database, query=given)


def label_of(url: sa.URL) -> str:
    """Return the store's name for messages, which has no password."""
    if url.drivername != POSTGRESQL:
        return str(url.database)
    hosts = ",".join(url.normalized_query.get("host", ()))
    return str(url.set(query={}, host=url.host or hosts or None))
