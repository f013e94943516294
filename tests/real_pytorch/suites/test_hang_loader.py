"""One of a DataLoader's two workers never delivers."""

import threading

import torch
from hangs import note_hang
from torch.testing._internal.common_utils import TestCase, run_tests


class Numbers(torch.utils.data.Dataset):
    """The last of its items never comes."""

    def __len__(self):
        return 4

    def __getitem__(self, index):
        if index == 3:
            note_hang()
            threading.Event().wait()
        return index


class TestHangLoader(TestCase):
    def test_load(self):
        self.assertEqual(sum(torch.utils.data.DataLoader(Numbers(), num_workers=2)).item(), 6)

    def test_then(self):
        self.assertEqual(2, 2)


if __name__ == "__main__":
    run_tests()
