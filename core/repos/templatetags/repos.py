from django import template

from core.repos.publish.state import write_state

register = template.Library()
register.simple_tag(write_state)
