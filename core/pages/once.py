"""Acting on a form once, however often a double click or a reload sends it."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.http import HttpRequest
from django.utils import timezone
from django.utils.crypto import salted_hmac

from core.pages.models import Submission

REMEMBERED_FOR = timedelta(days=30)


class AlreadySent(Exception):
    """A form was sent twice. It is not a `Refused`, which a view would answer with the same form again."""

    def __init__(self, destination: str) -> None:
        super().__init__("This form was sent already, so nothing was done a second time.")
        self.destination = destination


@contextmanager
def once(request: HttpRequest, *, otherwise: str) -> Iterator[None]:
    """Runs the block unless this very form was sent before. A repeat is redirected to the URL or view name.

    Django masks `{% csrf_token %}` anew for each page, so two equal bodies come from one page, unchanged.
    If the block fails, the form can be sent again. The block is not a transaction, so it may use the network.
    """
    if "csrfmiddlewaretoken" not in request.POST:
        yield
        return
    body = f"{request.path}?{request.POST.urlencode()}"
    digest = salted_hmac(__name__, body, algorithm="sha256").hexdigest()
    Submission.objects.filter(at__lt=timezone.now() - REMEMBERED_FOR).delete()
    submission, is_first = Submission.objects.get_or_create(digest=digest)
    if not is_first:
        raise AlreadySent(otherwise)
    try:
        yield
    except Exception:
        submission.delete()
        raise
