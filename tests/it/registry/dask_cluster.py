"""Runs the driver on a cluster of two workers, and prints how many are left afterwards."""

import subprocess
import sys

from distributed import LocalCluster, Nanny


class Unrevived(Nanny):
    """A machine that is lost does not come back."""

    async def _on_worker_exit(self, exitcode):
        await self.close()


if __name__ == "__main__":
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        worker_class=Unrevived,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
    ) as cluster:
        driver = [sys.executable, *sys.argv[1:], "--scheduler", cluster.scheduler_address]
        code = subprocess.run(driver, check=False).returncode
        print(f"workers left: {len(cluster.scheduler.workers)}")
    sys.exit(code)
