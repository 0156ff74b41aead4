"""The names that columns usually have, and how names are compared."""

import re
import unicodedata
from functools import lru_cache

_BRACKETED = re.compile(r"\s*[(\[]([^()\[\]]*)[)\]]\s*$")

LENGTH_UNITS = ("mm", "cm", "dm", "m", "km", "ft", "in")

LONGITUDE = ("longitude", "lon", "long", "lng", "longitudine", "longitud")
LATITUDE = ("latitude", "lat", "latitudine", "latitud")
X = ("x", "easting", "eastings", "east", "est", "este", "xcoord", "coordx", "utmx", "utme", "xutm", "e")
Y = ("y", "northing", "northings", "north", "nord", "norte", "ycoord", "coordy", "utmy", "utmn", "yutm", "n")
DATE = ("date", "datetime", "timestamp", "time", "day", "data", "fecha", "datum", "giorno", "jour", "epoch")
CLOCK = ("time", "hour", "ora", "heure", "hora", "zeit", "uhrzeit")
CALENDAR = (
    ("year", "yyyy", "yr", "anno", "annee", "ano", "jahr"),
    ("month", "mm", "mo", "mese", "mois", "mes", "monat"),
    ("day", "dd", "giorno", "jour", "dia", "tag"),
)
START = ("start", "starting", "started", "onset", "begin", "beginning", "from", "inizio", "debut", "inicio")
END = ("end", "ending", "ended", "stop", "finish", "until", "to", "fine", "fin")
TYPE = ("type", "kind", "category", "class", "tipo", "event")
THICKNESS = ("thickness", "thick", "spessore", "epaisseur", "espesor", "espessura", "depth", "profondita")
NOT_THICKNESS = ("id", "fid", "no", "site", "z", "elevation", "altitude", "quota", "slope", "year")
ALL = frozenset(LONGITUDE + LATITUDE + X + Y + DATE + START + END + TYPE + THICKNESS + CALENDAR[0])


def words(name: str) -> list[str]:
    """
    >>> words("X_UTM33N"), words("startDate"), words("Épaisseur (cm)")
    (['x', 'utm33n'], ['start', 'date'], ['epaisseur', 'cm'])
    """
    bare = "".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", bare).casefold())


@lru_cache(maxsize=4096)
def simplified(name: str) -> str:
    """A name without letter case, accents, spaces and punctuation."""
    return "".join(words(name))


def split_unit(name: str) -> tuple[str, str | None]:
    """
    >>> split_unit("CO2 flux [g/m2/d]"), split_unit("thick_CM"), split_unit("slope")
    (('CO2 flux', 'g/m2/d'), ('thick', 'cm'), ('slope', None))
    """
    match = _BRACKETED.search(name) or re.search(rf"[_ ]({'|'.join(LENGTH_UNITS)})$", name, re.IGNORECASE)
    if not match:
        return name, None
    unit = match[1].strip()
    return name[: match.start()], unit.lower() if unit.lower() in LENGTH_UNITS else unit
