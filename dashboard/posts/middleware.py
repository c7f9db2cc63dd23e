"""The base of middleware that handles forms."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse

type GetResponse = Callable[[HttpRequest], HttpResponse]


class FormMiddleware:
    """Passes the requests that it `concerns` to `handle`."""

    def __init__(self, get_response: GetResponse) -> None:
        self._get_response = get_response

    def concerns(self, request: HttpRequest) -> bool:
        raise NotImplementedError

    def handle(self, request: HttpRequest, get_response: GetResponse) -> HttpResponse:
        raise NotImplementedError

    def __call__(self, request: HttpRequest) -> HttpResponse:
        return self.handle(request, self._get_response) if self.concerns(request) else self._get_response(request)
