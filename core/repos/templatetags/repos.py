from django import template

from core.repos.publish.state import publish_state

register = template.Library()
register.simple_tag(publish_state)
