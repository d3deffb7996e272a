"""What `groundbook demo` prints. Every answer in it is asked of the product at that moment."""

import json
import shlex
from collections.abc import Iterator
from textwrap import indent

import click

from common.errors import GroundbookError
from governance.access import Actor, acting
from governance.actions import issue_token
from groundbook.demo import correction
from groundbook.demo.loading import AGENT, ANALYST, MANAGER, OWNER, Demo, password_of
from querying.schemas import CheckResult
from retrieval.context import build_context
from retrieval.schemas import ContextRequest

QUESTION = "What is our net revenue by country?"


def tour(demo: Demo, address: str) -> str:
    """The sign-ins come last, so that they stay on the screen."""
    sections = {
        f"An agent asks: {QUESTION}": _answer(demo),
        "A correction made once": _correction(demo),
        "Your turn": _next_steps(demo, address),
    }
    parts = (f"{click.style(title, bold=True)}\n\n{indent(text, '  ')}" for title, text in sections.items())
    return "\n\n".join([f"Groundbook is at {address}", *parts])


def _answer(demo: Demo) -> str:
    with acting(demo.agent) as agent:
        return build_context(agent, ContextRequest(question=QUESTION, max_tables=3, max_entries=6)).text


def _correction(demo: Demo) -> str:
    try:
        after = _verdict(correction.repeat_mistake(demo.agent))
    except GroundbookError as refusal:  # someone has removed the source since the first run
        return str(refusal)
    before = (
        _verdict(demo.first_check)
        if demo.first_check
        else "(This and the next step ran when the demo was first loaded.)"
    )
    return f"""\
1. Asked "{correction.QUESTION}", the agent writes:
     {correction.WRONG_SQL}
   {before}
2. It is told that the number is too high, and reports the right query:
     {correction.RIGHT_SQL}
   Groundbook drafts a rule from the difference, and {OWNER} approves it.
3. The same mistake, in another query:
     {correction.SAME_MISTAKE}
   {after}"""


def _verdict(result: CheckResult) -> str:
    if not result.ok:
        errors = (f"\n     error: {each.message}" for each in result.findings if each.severity == "error")
        return "The check stops it." + "".join(errors)
    applied = " and ".join(rule.key for rule in result.applied)
    return f"The check passes it, and puts {applied} into it." if applied else "The check passes it."


def _next_steps(demo: Demo, address: str) -> str:
    with acting(Actor.system(demo.owner.workspace)) as operator:
        _, token = issue_token(operator, ANALYST, agent=AGENT)
    headers = ["-H", f"Authorization: Bearer {token}", "-H", "Content-Type: application/json"]
    curl = ["curl", "-s", f"{address}/api/v1/context", *headers, "-d", json.dumps({"question": QUESTION})]
    return "\n".join(
        [
            f"Console      {address}/console/",
            *_sign_ins(demo),
            f"Agent token  {token}",
            "",
            shlex.join(curl),
            "",
            *([f"Sign in as {MANAGER} to see only one region's numbers."] if demo.manager else []),
            f"Sign in as {OWNER} to review a change to gross revenue. Ctrl-C stops everything.",
        ]
    )


def _sign_ins(demo: Demo) -> Iterator[str]:
    for role, actor in (("Manager", demo.manager), ("Analyst", demo.analyst), ("Owner", demo.owner)):
        if actor is None or actor.member is None:
            continue
        password = password_of(actor.member.name)
        shown = f"password {password}" if actor.member.user.check_password(password) else "password changed"
        yield f"{role:12} {actor.member.name:13} {shown}"
