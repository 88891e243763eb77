# SPDX-License-Identifier: GPL-2.0-only
"""One scenario in each file: run(case), and VERSIONS if it suits only some NFS versions."""
