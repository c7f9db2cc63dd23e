"""When two names are of the same team or person."""

import re
from functools import lru_cache

from markets.matching.language import vocabulary
from markets.matching.language.words import Terms, split_words, stem, stems, terms

# One venue often gives only the nickname and the other only the city.
_TEAMS = {
    "nba": """atlanta hawks, boston celtics, brooklyn nets, charlotte hornets, chicago bulls, cleveland cavaliers,
        dallas mavericks, denver nuggets, detroit pistons, golden state warriors, houston rockets, indiana pacers,
        los angeles clippers, los angeles lakers, memphis grizzlies, miami heat, milwaukee bucks, utah jazz,
        minnesota timberwolves, new orleans pelicans, new york knicks, oklahoma city thunder, orlando magic,
        philadelphia 76ers, phoenix suns, portland trail_blazers, sacramento kings, san antonio spurs,
        toronto raptors, washington wizards""",
    "nfl": """arizona cardinals, atlanta falcons, baltimore ravens, buffalo bills, carolina panthers, chicago bears,
        cincinnati bengals, cleveland browns, dallas cowboys, denver broncos, detroit lions, green bay packers,
        houston texans, indianapolis colts, jacksonville jaguars, kansas city chiefs, las vegas raiders,
        los angeles chargers, los angeles rams, miami dolphins, minnesota vikings, new england patriots,
        new orleans saints, new york giants, new york jets, philadelphia eagles, pittsburgh steelers,
        san francisco 49ers, seattle seahawks, tampa bay buccaneers, tennessee titans, washington commanders""",
    "nhl": """anaheim ducks, boston bruins, buffalo sabres, calgary flames, carolina hurricanes, chicago blackhawks,
        colorado avalanche, columbus blue_jackets, dallas stars, detroit red_wings, edmonton oilers, florida panthers,
        los angeles kings, minnesota wild, montreal canadiens, nashville predators, new jersey devils,
        new york islanders, new york rangers, ottawa senators, philadelphia flyers, pittsburgh penguins,
        san jose sharks, seattle kraken, st louis blues, tampa bay lightning, toronto maple_leafs, utah mammoth,
        vancouver canucks, vegas golden_knights, washington capitals, winnipeg jets""",
    "mlb": """arizona diamondbacks, atlanta braves, baltimore orioles, boston red_sox, chicago cubs, chicago white_sox,
        cincinnati reds, cleveland guardians, colorado rockies, detroit tigers, houston astros, kansas city royals,
        los angeles angels, los angeles dodgers, miami marlins, milwaukee brewers, minnesota twins, new york mets,
        new york yankees, philadelphia phillies, pittsburgh pirates, san diego padres, san francisco giants,
        seattle mariners, st louis cardinals, tampa bay rays, texas rangers, toronto blue_jays, washington nationals""",
}
_FULL_NAMES = {
    (league, terms(team.split()[-1].replace("_", " "))): terms(" ".join(team.replace("_", " ").split()))
    for league, teams in _TEAMS.items()
    for team in teams.split(",")
}
_DISTINGUISHING = stems(vocabulary.DISTINGUISHING) | {"east", "west"}
_CLUB_WORDS = stems("ac afc as bk bv ca cd club cr de ec fk gaming esports if rc rcd se sk ss ssc sv team tsg vfb vfl")
# Many clubs' names start with one of these words, but alone it means one club.
_BEST_KNOWN = {name.split()[0]: name for name in ("Inter Milan", "Real Madrid", "Atletico Madrid", "Sporting CP")}
STATE = re.compile(r"(?<=\w) St\b\.?(?! [A-Z][a-z]+'s)")
_CITY_CODE = re.compile(r"^[A-Z]{2,3} ")
_INITIAL = re.compile(r" [AS]$")


@lru_cache(maxsize=4096)
def read_name(text: str, league: str = "") -> Terms:
    text = STATE.sub(" State", _BEST_KNOWN.get(text.strip(), text.strip()))
    if full := _FULL_NAMES.get((league, terms(_CITY_CODE.sub("", text)))):
        return full
    # "Los Angeles A" ends in an initial, not an article.
    name = terms(text) + ((text[-1].lower(),) if _INITIAL.search(text) else ())
    return name or tuple(map(stem, split_words(text)))


def _is_clipped(short: str, long: str) -> bool:
    """Whether one name is short for the other: Fred and Frederick, but not Eric and Erica."""
    fits = 3 <= len(short) <= len(long) - 2 and long.startswith(short)
    return fits and long.isalpha() and short not in _DISTINGUISHING


def same_name(a: Terms, b: Terms, *, in_sport: bool, in_fixture: bool = False) -> bool:
    """Whether one name is the other, or a customary shortening of it."""
    if in_sport:
        a, b = (tuple(word for word in name if word not in _CLUB_WORDS) or name for name in (a, b))
    if not a or not b:
        return False
    if sorted(a) == sorted(b) or "".join(a) == "".join(b):
        return True
    if len(a) == len(b) > 1 and a[1:] == b[1:] and _is_clipped(*sorted((a[0], b[0]), key=len)):
        return True
    short, long = sorted((a, b), key=lambda name: (len(name), len(name[-1])))
    stub = len(short) - 1
    if in_sport and stub and short[:stub] == long[:stub] and short[stub] == "".join(word[0] for word in long[stub:]):
        return True
    extra = set(long) - set(short)
    if not set(short) < set(long) or _DISTINGUISHING & extra or (not in_sport and any(map(str.isdigit, extra))):
        return False
    if in_fixture:
        # The opponent and the date must agree too, so a surname or a town is enough.
        return True
    if long[: len(short)] == short:
        return in_sport or len(short) > 1
    return len(short) > 1 and (short[0], short[-1]) == (long[0], long[-1])
