import csv
import io

from asgiref.sync import async_to_sync


def downloaded(response):
    async def read():
        return b"".join([part async for part in response.streaming_content])

    return async_to_sync(read)().decode()


def rows_of(response):
    return list(csv.DictReader(io.StringIO(downloaded(response))))
