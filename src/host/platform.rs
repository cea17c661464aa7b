//! What labrun runs inside: a distribution, a virtual machine, a container.

use super::fact;
use std::path::Path;

pub fn distribution() -> Option<String> {
    let release = fact("/etc/os-release")?;
    Some(release.lines().find_map(|line| line.strip_prefix("PRETTY_NAME="))?.trim_matches('"').to_owned())
}

pub fn hypervisor() -> Option<String> {
    const NAMES: [&str; 8] =
        ["KVM", "QEMU", "VMware", "VirtualBox", "Xen", "Hyper-V", "Parallels", "Apple Virtualization"];
    let signs = [
        "/sys/class/dmi/id/sys_vendor",
        "/sys/class/dmi/id/product_name",
        "/sys/hypervisor/type",
        "/sys/devices/system/clocksource/clocksource0/available_clocksource",
    ];
    let signs = signs.into_iter().filter_map(fact).collect::<String>().to_lowercase().replace("hyperv", "hyper-v");
    let named = NAMES.into_iter().find(|name| signs.contains(&name.to_lowercase()));
    let flagged = fact("/proc/cpuinfo").is_some_and(|info| info.split_whitespace().any(|flag| flag == "hypervisor"));
    // Arm has no CPU flag for it.
    let has_virtio = std::fs::read_dir("/sys/bus/virtio/devices").is_ok_and(|mut devices| devices.next().is_some());
    let cloud = cfg!(not(target_arch = "x86_64")) && signs.contains("amazon ec2") && !signs.contains("metal");
    named.or((flagged || has_virtio || cloud).then_some("unknown")).map(str::to_owned)
}

/// Whether a virtio balloon has free page reporting on.
pub fn returns_free_pages() -> bool {
    const REPORTING: usize = 5;
    let devices = std::fs::read_dir("/sys/bus/virtio/drivers/virtio_balloon").into_iter().flatten().flatten();
    devices
        .filter_map(|device| fact(device.path().join("features")))
        .any(|bits| bits.chars().nth(REPORTING) == Some('1'))
}

pub fn container() -> Option<String> {
    let by_file = [
        ("/.dockerenv", "Docker"),
        ("/run/.containerenv", "Podman"),
        ("/.singularity.d", "Apptainer"),
        ("/var/run/secrets/kubernetes.io", "Kubernetes"),
    ];
    let found = by_file.into_iter().find(|(path, _)| Path::new(path).exists());
    found.map(|(_, name)| name.to_owned()).or_else(|| fact("/run/systemd/container"))
}
