from decimal import Decimal

from django.db.models import Model, Sum

from core.accounts.actors import COMMAND_LINE
from core.accounts.models import Role
from core.prepared import Prepared
from core.repos.models import Repository
from core.repos.tokens.services import issue_token
from learnings.agents.models import Price
from learnings.recorder.models import Recorder


def columns(row: Model):
    return {name: (type(value), value) for name, value in vars(row).items() if name != "_state"}


def test_it_gives_what_the_queryset_gives(db):
    repositories = Prepared(lambda name, minutes: Repository.objects.filter(sync_minutes=minutes, name=name))
    recorders = Prepared(lambda repository: Recorder.objects.filter(repository=repository, threshold__gt=1))
    for name in ("app", "it's 100%s"):
        made = Repository.objects.create(
            name=name, sync_minutes=7, sync_warnings=["one"], synced_at="2026-03-01T10:00Z"
        )
        Recorder.objects.create(repository=made)
        for query, values in ((repositories, (name, 7)), (recorders, (made.pk,))):
            assert list(map(columns, query.objects(*values))) == [columns(query.queryset(*values).get())]
    assert repositories.objects("app", 8) == []


def test_it_converts_sums_and_knows_when_nothing_can_match(db):
    Price.objects.create(model="one", input="0.1", output="2")
    sums = Prepared(lambda: Price.objects.values_list("model").annotate(Sum("input")))
    assert sums.converted_rows() == [["one", Decimal("0.1")]]
    assert Prepared(lambda: Price.objects.filter(model__in=[])).rows() == []


def test_a_busy_route_follows_each_change_of_access(db, client):
    app, other = (Repository.objects.create(name=name) for name in ("app", "other"))
    token, secret = issue_token("ci", Role.AGENT, by=COMMAND_LINE)

    def status():
        return client.get(
            "/api/v1/repos/app/advice", headers={"Authorization": f"Bearer {secret}"}
        ).status_code

    assert status() == 200
    Repository.objects.filter(pk=app.pk).update(restricted=True)
    assert status() == 404
    token.narrowed = True
    token.save()
    app.tokens.add(token)
    assert status() == 200
    token.repositories.set([other])
    assert status() == 404
