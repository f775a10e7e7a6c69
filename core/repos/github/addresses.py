from core.repos.github.models import link_of
from core.repos.github.rest import hosts
from core.repos.models import Repository


def web_url_of(repository: Repository) -> str:
    """The repository's page on GitHub, or "" if it is not known to be on one."""
    if link := link_of(repository):
        return link.web_url
    name = hosts.full_name(repository.url, hosts.PUBLIC_URL)
    return f"{hosts.PUBLIC_URL}/{name}" if name else ""
