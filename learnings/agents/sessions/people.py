"""What a caller may know about people.

Everyone sees totals by team. One person's figures are for that person and admins. Failures are counted by
person for nobody.
"""

from django.db.models import Case, F, Q, QuerySet, TextField, Value, When
from django.db.models.functions import Coalesce

from core.accounts.actors import Actor
from core.errors import Forbidden
from learnings.agents.models import Session

# These stand in for a person's or a team's name. No username has brackets.
CI, NOBODY, OTHERS = "(CI)", "(none)", "(others)"


def shown_name(name: str, to: Actor | None) -> str:
    """Returns a person's name, or OTHERS if their figures are not for this caller. None sees nobody's."""
    is_own = to is not None and (to.sees_everything or (to.member is not None and to.member.username == name))
    return name if is_own or name in ("", CI, NOBODY) else OTHERS


def is_stand_in(name: str) -> bool:
    return name in (CI, NOBODY, OTHERS)


def by_name(name: str) -> tuple[bool, str]:
    """A key to sort by. People are listed by name, and never ranked."""
    return is_stand_in(name), name.casefold()


def person_of(session: Session, to: Actor) -> str:
    return CI if session.from_ci else shown_name(str(session.person or NOBODY), to)


def team_of(session: Session) -> str:
    return CI if session.from_ci else str(session.team or NOBODY)


def require_sight_of(name: str, by: Actor | None) -> None:
    """The refusal is the same whether or not there is such a person."""
    if shown_name(name, by) == OTHERS:
        raise Forbidden("Figures for one person are for that person and admins. Totals by team are for all.")


def name_of(what: str, session: str = "") -> Case:
    """The name of a session's "person" or "team" in SQL, empty for none. `session` is the lookup to it."""
    column = {"person": "person__username", "team": "team__group__name"}[what]
    return Case(
        When(Q(**{f"{session}from_ci": True}), Value(CI)),
        default=Coalesce(F(session + column), Value("")),
        output_field=TextField(),
    )


def shown_name_of_person(to: Actor | None) -> Case:
    """`shown_name` of a session's person, in SQL."""
    if to and to.sees_everything:
        return name_of("person")
    is_other = Q(person__isnull=False) & ~Q(person=to and to.member)
    return Case(When(is_other, Value(OTHERS)), default=name_of("person"), output_field=TextField())


def of_person(sessions: QuerySet[Session], name: str, *, by: Actor | None) -> QuerySet[Session]:
    require_sight_of(name, by)
    return _named(sessions, "person", Q(person__username=name), name)


def of_team(sessions: QuerySet[Session], name: str) -> QuerySet[Session]:
    return _named(sessions, "team", Q(team__group__name=name), name)


def singles_out_a_person(sessions: QuerySet[Session], *, person: str | None, team: str | None) -> bool:
    """Whether these filters would leave one person's sessions, so that their failures may not be counted."""
    if person:
        return person not in (CI, NOBODY)
    if not team:
        return False
    people = list(of_team(sessions, team).order_by().values_list("person", flat=True).distinct()[:2])
    return len(people) == 1 and people != [None]


def _named(sessions: QuerySet[Session], field: str, condition: Q, name: str) -> QuerySet[Session]:
    stand_ins = {CI: Q(from_ci=True), NOBODY: Q(from_ci=False, **{field: None})}
    return sessions.filter(stand_ins.get(name, condition))
