from django.http import HttpRequest, HttpResponseBase
from django.utils.deprecation import MiddlewareMixin

DIRECTIVES = {
    "default-src": "'none'",
    # Unfold's Alpine build compiles its attributes with `new Function`. No inline script runs.
    "script-src": "'self' 'unsafe-eval'",
    # Unfold and htmx write style elements, and progress bars carry their width in an attribute.
    "style-src": "'self' 'unsafe-inline'",
    "img-src": "'self' data:",
    "font-src": "'self'",
    "connect-src": "'self'",
    "form-action": "'self'",
    "base-uri": "'none'",
    "frame-ancestors": "'none'",
}
POLICY = "; ".join(f"{name} {sources}" for name, sources in DIRECTIVES.items())


class ContentSecurityPolicyMiddleware(MiddlewareMixin):
    def process_response(self, request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
        response.setdefault("Content-Security-Policy", POLICY)
        return response
