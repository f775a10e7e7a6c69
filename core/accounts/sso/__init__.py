"""Single sign-on. Only `configuration` may be imported without the extra `sso`."""
