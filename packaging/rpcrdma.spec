# SPDX-License-Identifier: GPL-2.0-only

Name:           rpcrdma
Version:        0.2.0
Release:        1
Summary:        NFS over RDMA transport, in place of the kernel's own
License:        GPL-2.0-only
Source0:        %{name}-%{version}.tar.gz
BuildArch:      noarch

%global unit nfsrdma-paths.service
%global sources /usr/src/%{name}-%{version}
# Every scriptlet succeeds: a kernel that does not get this module still has its own.
%global build_for_kernels %{sources}/packaging/build-for-kernels.sh

%description
The RPC-over-RDMA version 1 client and server in one module, rpcrdma.ko.

%package dkms
Summary:        NFS over RDMA transport, in place of the kernel's own (DKMS)
Requires:       dkms >= 2.8
Requires:       gcc-c++ >= 11
Requires:       make
Requires:       nfsrdma = %{version}
Requires:       openssl
Requires:       procps-ng
Requires(preun): dkms
Suggests:       mokutil
Conflicts:      mlnx-nfsrdma, mlnx-nfsrdma-dkms, mlnx-nfsrdma-modules, kmod-mlnx-nfsrdma
Conflicts:      vastnfs, kmod-vastnfs, dellnfs

%description dkms
The RPC-over-RDMA version 1 client and server in one module, rpcrdma.ko. It
outranks the kernel's module of that name, and works with it in both
directions.

DKMS builds and signs it for each supported kernel whose headers are installed.
Any other kernel keeps its own module.

%package -n nfsrdma
Summary:        Show and explain NFS over RDMA connections
Requires:       iproute
Requires:       kmod
Requires:       python3 >= 3.9
Recommends:     librdmacm

%description -n nfsrdma
The nfsrdma command shows the connections of an NFS client or server, their
rates, and why they failed. It also finds the faults on the path to a server,
which works with the kernel's own rpcrdma module too.

%prep
%setup -q

%build
# DKMS builds the module on each host.

%install
packaging/copy-files.sh module %{buildroot}
packaging/copy-files.sh rpm-hook %{buildroot}
packaging/copy-files.sh unit %{buildroot}/usr
packaging/copy-files.sh command %{buildroot}/usr
gzip -9n %{buildroot}%{_mandir}/man8/nfsrdma.8

%pre dkms
if [ -e /usr/local/share/nfsrdma/installed-version ]; then
    echo "error: rpcrdma was installed by 'make install'; run 'sudo make uninstall' first" >&2
    exit 1
fi

%post dkms
# Not by a preset, which would leave it off. Without its file, the unit does nothing.
if [ "$1" -eq 1 ]; then
    systemctl --quiet enable %{unit} || true
fi

%preun dkms
if [ -e /var/lib/dkms/rpcrdma/%{version} ]; then
    dkms remove -m rpcrdma -v %{version} --all || true
fi
if [ "$1" -eq 0 ]; then
    systemctl --quiet disable --now %{unit} || true
    %{sources}/packaging/after-removal.sh || true
fi

%posttrans dkms
# Not earlier: in an upgrade, the old package has by now taken its module away.
%{build_for_kernels} || true
if [ -d /run/systemd/system ] && systemctl --quiet is-enabled %{unit}; then
    systemctl daemon-reload || true
    systemctl start %{unit} || true
fi
nfsrdma doctor --module || true

%transfiletriggerin dkms -- /usr/src
# The headers of a kernel, or a vendor's RDMA stack, have come.
cat >/dev/null
%{build_for_kernels} --if-changed || true

%transfiletriggerpostun dkms -- /usr/src
if [ -x %{build_for_kernels} ]; then
    %{build_for_kernels} --if-changed </dev/null || true
fi

%files dkms
%license COPYING
%doc README.md CHANGELOG.md Documentation
%{sources}
%{_prefix}/lib/depmod.d/zzz-rpcrdma.conf
%{_prefix}/lib/kernel/install.d/45-rpcrdma.install
%{_prefix}/lib/modprobe.d/rpcrdma-dkms.conf
%{_prefix}/lib/systemd/system/%{unit}

%files -n nfsrdma
%license COPYING
/usr/bin/nfsrdma
/usr/share/nfsrdma
/usr/share/bash-completion/completions/nfsrdma
%{_mandir}/man8/nfsrdma.8*

%changelog
* Wed Dec 30 2026 The rpcrdma project <maintainers@rpcrdma.example> - 0.2.0-1
- The first RPM packages. CHANGELOG.md has the details.
