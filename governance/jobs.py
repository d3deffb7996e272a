from datetime import timedelta

from governance.background import Run, job


@job("send-digests", every=timedelta(minutes=15))
def send_digests(run: Run) -> None:
    pass
