"""Handing freed memory back to the system."""

import ctypes
import platform


def trim_heap() -> None:
    """glibc keeps the holes between cached tensors, which grow to a quarter of the process."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
