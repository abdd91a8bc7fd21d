"""An SMTP server on a free loopback port, which it prints. It takes one login and saves each message in a folder."""

import asyncio
import pathlib
import sys

from aiosmtpd.smtp import SMTP, AuthResult


class Inbox:
    async def handle_DATA(self, server, session, envelope):
        if not session.authenticated:
            return "530 Log in first"
        folder = pathlib.Path(sys.argv[1])
        recipients = "Envelope: " + " ".join(envelope.rcpt_tos) + "\r\n"
        (folder / str(len(list(folder.iterdir())))).write_bytes(recipients.encode() + envelope.content)
        return "250 OK"


def log_in(server, session, envelope, mechanism, given):
    return AuthResult(success=given == (b"me@example.com", b"open sesame"), handled=False)


async def serve():
    def connection():
        return SMTP(Inbox(), hostname="localhost", authenticator=log_in, auth_require_tls=False)

    server = await asyncio.get_running_loop().create_server(connection, "127.0.0.1", 0)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


asyncio.run(serve())
