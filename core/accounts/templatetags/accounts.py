from django import template

from core.accounts.machines.invocations import local_import_command, login_command

register = template.Library()
register.simple_tag(login_command)
register.simple_tag(local_import_command)
