"""What a question is about: its words without dates and filler, and the earlier turns that it continues."""

import re
from collections.abc import Sequence

from matching.periods import GRAIN, without_periods
from matching.words import stem, terms

# Words that say what to do with data, and only now and then name it.
_OPERATION_WORDS = """
    above across after along alphabetical amount appear ascending associated average before belong below
    best between biggest bottom calculate common compare compute contain corresponding count descending
    different display distinct down during equal ever exactly exclude fewer fewest find first get got greater
    greatest higher highest identify include indicate information larger largest least less lower lowest
    maximum mean mention minimum more most never number often once one ones other out over per percent
    percentage popular proportion provide ratio respective retrieve row same share smaller smallest sort sum
    ten three top total two under unique up versus within without worst write
    already come go going keep know like look make need new now really see still take thing try want
"""
OPERATIONS = frozenset(map(stem, _OPERATION_WORDS.split()))

_FILLER = re.compile(
    r"\b(?:pls|plz|please|thanks|thank you|thx|asap|hey|hi|hello|ok|okay|quick(?: question| one)|real quick"
    r"|(?:can|could|would) (?:you|i|we)(?: get| have| see| pull| show| give| tell)?|i(?:'d| would) like"
    r"|(?:i|we) (?:need|want)(?: to (?:know|see))?|(?:show|tell|give|get) me|pull up|any idea|do we know"
    r"|(?:right|for) now|at the moment|these days|so far|on record|on file|roughly|actually|basically|overall"
    r"|(?:break|broken) ?down|split|the (?:figures?|numbers)|look(?:ing)? like|as well|as of)\b"
    r"|['’](?:s|re|ve|ll|d)\b",
    re.IGNORECASE,
)
# These are things too: "list the mailing lists", "orders in order of size".
_COMMAND = re.compile(
    r"(?:^|[.,;:?!] |\b(?:please|and|also|then|you) )"
    r"(?:list|show|state|return|format|name|report)\b(?! of| and|,)"
    r"|\b(?:group|grouped|order) by\b|\b(?:in|\w+scending|alphabetical) order\b",
    re.IGNORECASE,
)

_REFERS_BACK = re.compile(
    r"\b(?:them|those|these(?! days)|(?-i:it)(?=\W*$)|instead|as well"
    r"|(?:^|^\w+ (?:is |are |was |were |me )?)(?:their|its)"
    r"|too(?=\W*$)|each one|each(?=\W*$)|that(?=\W*$)"
    r"|^(?:\w+\W+){0,2}same|same(?= thing| question| again| for| but| by|\W*$)"
    r"|(?:is|was|does|did|do|of|for|to|with|about|break|split|show|compare|make) (?:that|it|this(?=\W*$))"
    r"|(?:are|were|do|did|have|had|will) they"
    r"|(?:how many|how much|which|which ones?) (?:is|are|were|was|have|has|had)"
    r"(?! (?:the|our|in the) \w+ \w))\b",
    re.IGNORECASE,
)
_CONTINUES = re.compile(
    r"\W*(?:(?:ok|okay|so|and|but|now|then)\W+)*"
    r"(?:(?:what|how) about|by|per|for|in|from|since|only|just|also"
    r"|with|without|exclude|excluding|except|versus|vs|(?:sort|group|order|filter) by)\b"
    r"|\W*(?:and|but|now)\b(?!\W+(?:how|what|which|who|where|when|why)\b)",
    re.IGNORECASE,
)
# These only start like a fragment: "For May, what was revenue?", "In which country do we sell most?"
_WHOLE_QUESTION = re.compile(
    r", (?:how|what|which|who|where|when|list|show|give|find|count|tell)\b(?! about)"
    r"|\b(?:by|for|in|from|since|with) (?:how|what|which|whom|whose|where|when)(?:\W+\w+){4}"
    r"|^(?:for|in|from|since) \w[^,]*,(?! \w+ (?:and|or) \w+\W*$)(?: \w+){3}"
    r"|^(?:in|since) \d{4} (?:who|what|which)(?: \w+){3}"
    r"|^for (?:each|every) \w+ (?:show|list|give|find|count)\b"
    r"|\b(?:how (?:many|much)|what(?:['’]s| is| are| was| were)) (?!it\b)\w",
    re.IGNORECASE,
)
# What follows refers to the question's own first part: "Who are our suppliers, and where are they?"
_SECOND_QUESTION = re.compile(
    r"(?:\band|[.?;]) (?:how|what|which|who|where|when|list|show|give)\b.*", re.IGNORECASE | re.DOTALL
)
# These only look as if they referred to an earlier turn.
_SELF_CONTAINED = re.compile(
    r"\b(?:is it (?:true|possible)|(?:does|did) it take (?:to|for|us)|(?<=\w )as well as"
    r"|(?<!of )those (?:\w+ )?who)\b"
    r"|(?:(?<=\w )but(?! only| just| for| by| without)|,? instead of) \w.*",
    re.IGNORECASE,
)
_MOST_TURNS = 4


def subject(text: str) -> str:
    """Without dates and filler, unless nothing else is there."""
    plain = " ".join(without_periods(_FILLER.sub(" ", text)).split())
    return plain if terms(plain) else text


def subject_terms(text: str) -> frozenset[str]:
    """The stems that name something."""
    return frozenset(terms(things_in(text))) - OPERATIONS


def things_in(text: str) -> str:
    return GRAIN.sub(" ", without_periods(_FILLER.sub(" ", _COMMAND.sub(" ", text))))


def turns_continued(question: str, history: Sequence[str]) -> list[str]:
    """The earlier questions that this one builds on, oldest first. A new subject has none."""
    turns: list[str] = []
    for earlier in reversed(history):
        if not _is_follow_up(turns[0] if turns else question):
            break
        turns.insert(0, earlier)
    # In a long run of follow-ups, the first turn has the subject and the last ones the details.
    return turns if len(turns) <= _MOST_TURNS else [turns[0], *turns[1 - _MOST_TURNS :]]


def _is_follow_up(text: str) -> bool:
    if subject_terms(first := _SECOND_QUESTION.sub("", text)):
        text = first
    continues = _CONTINUES.match(text) and not _WHOLE_QUESTION.search(text)
    own = _SELF_CONTAINED.sub(" ", text)
    refers_back = _REFERS_BACK.search(own if len(subject_terms(own)) > 1 else text)
    return bool(continues or refers_back or not subject_terms(text))
