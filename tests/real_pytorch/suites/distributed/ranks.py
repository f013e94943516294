"""A test case that runs in two processes, as PyTorch's distributed tests do."""

import torch.distributed
from torch.testing._internal.common_distributed import MultiProcessTestCase


class TwoRanks(MultiProcessTestCase):
    """Each test runs once in each rank."""

    world_size = 2

    def setUp(self):
        super().setUp()
        self._spawn_processes()

    def join_group(self):
        torch.distributed.init_process_group(
            "gloo", init_method=f"file://{self.file_name}", rank=self.rank, world_size=self.world_size
        )
