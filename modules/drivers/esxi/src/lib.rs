mod facts;
mod session;
mod soap;

/// Drives a VMware ESXi host, directly or through its vCenter.
#[brine_sdk::driver]
mod esxi {
    use std::time::Duration;

    use brine_sdk::{Map, Result, Value, bail, map};
    use brine_xml::Element;

    use crate::facts;
    use crate::session::{Object, Session};

    const MACHINES: (&str, &str) = ("vm", "VirtualMachine");
    const DATASTORES: (&str, &str) = ("datastore", "Datastore");
    const POWER: &str = "runtime.powerState";
    const MAINTENANCE: &str = "runtime.inMaintenanceMode";

    /// Call one of the functions that Salt's `vsphere` module has too.
    #[function(read_only)]
    pub fn cmd(session: &mut Session, command: &str) -> Result<Value> {
        match command {
            "system_info" => system_info(session).map(Value::from),
            "list_hosts" => list_hosts(session).map(Value::from),
            "list_datastores" => list_datastores(session).map(Value::from),
            "list_vms" => list_vms(session).map(Value::from),
            _ => bail!(
                "esxi.cmd has system_info, list_hosts, list_datastores and list_vms, not {command:?}"
            ),
        }
    }

    /// Return the server's description of itself, and the host's hardware and software.
    #[function(read_only, alias = "vsphere.system_info")]
    pub fn system_info(session: &mut Session) -> Result<Map> {
        let about = session.about.children().iter();
        let mut info: Map = about.map(|fact| (fact.name().into(), fact.text().into())).collect();
        info.extend(facts::of_host(session)?);
        Ok(info)
    }

    /// List the host's name.
    #[function(read_only, alias = "vsphere.list_hosts")]
    pub fn list_hosts(session: &mut Session) -> Result<Vec<String>> {
        Ok(vec![session.api.read(&session.host, &["name"])?.name()])
    }

    /// List the names of the host's datastores.
    #[function(read_only, alias = "vsphere.list_datastores")]
    pub fn list_datastores(session: &mut Session) -> Result<Vec<String>> {
        Ok(listed(session, DATASTORES, &["name"])?.iter().map(Object::name).collect())
    }

    /// Describe the host's datastores. Sizes are in MB.
    #[function(read_only, alias = "vsphere.list_datastores_via_proxy")]
    pub fn datastores(session: &mut Session) -> Result<Vec<Map>> {
        let describe = |store: &Object| {
            let megabytes = |path| store.number(path).map(|bytes| bytes >> 20);
            map! {
                "name" => store.name(),
                "type" => store.text("summary/type"),
                "capacity" => megabytes("summary/capacity"),
                "free_space" => megabytes("summary/freeSpace"),
                "accessible" => store.text("summary/accessible") == "true",
            }
        };
        Ok(listed(session, DATASTORES, &["name", "summary"])?.iter().map(describe).collect())
    }

    /// List the names of the host's virtual machines.
    #[function(read_only, alias = "vsphere.list_vms")]
    pub fn list_vms(session: &mut Session) -> Result<Vec<String>> {
        Ok(listed(session, MACHINES, &["name"])?.iter().map(Object::name).collect())
    }

    /// Describe the host's virtual machines.
    #[function(read_only)]
    pub fn vms(session: &mut Session) -> Result<Vec<Map>> {
        let describe = |machine: &Object| {
            map! {
                "name" => machine.name(),
                "power_state" => machine.text(POWER),
                "guest" => machine.text("summary.config/guestFullName"),
                "cpus" => machine.number("summary.config/numCpu"),
                "memory_mb" => machine.number("summary.config/memorySizeMB"),
                "uuid" => machine.text("summary.config/uuid"),
            }
        };
        let machines = listed(session, MACHINES, &["name", POWER, "summary.config"])?;
        Ok(machines.iter().map(describe).collect())
    }

    /// Bring a virtual machine into a state: powered-on, powered-off, suspend or reset.
    #[function(alias = "vmware_vm.power_state")]
    pub fn power_state(
        session: &mut Session,
        vm_name: &str,
        state: &str,
        #[default(300)] timeout: u32,
    ) -> Result<Map> {
        let (method, goal) = match state {
            "powered-on" => ("PowerOnVM_Task", "poweredOn"),
            "powered-off" => ("PowerOffVM_Task", "poweredOff"),
            "suspend" => ("SuspendVM_Task", "suspended"),
            "reset" => ("ResetVM_Task", "poweredOn"),
            _ => bail!("the state is powered-on, powered-off, suspend or reset, not {state:?}"),
        };
        let mut named = listed(session, MACHINES, &["name", POWER])?;
        named.retain(|machine| machine.name() == vm_name);
        let [machine] = &named[..] else {
            bail!("the host has {} virtual machines named {vm_name:?}", named.len());
        };
        let comment = if machine.text(POWER) == goal && state != "reset" {
            format!("{vm_name} is already {goal}")
        } else {
            session.api.run(&machine.reference()?, method, vec![], seconds(timeout))?;
            format!("{vm_name} is now {goal}")
        };
        Ok(map! { "comment" => comment, "changes" => map! { "state" => goal } })
    }

    /// Say whether the host is in maintenance mode.
    #[function(read_only, alias = "vmware_esxi.in_maintenance_mode")]
    pub fn in_maintenance_mode(session: &mut Session) -> Result<Map> {
        Ok(mode(is_in_maintenance(session)?))
    }

    /// Enter maintenance mode. The host waits up to `timeout` seconds for its machines to stop.
    #[function(alias = "vmware_esxi.maintenance_mode")]
    pub fn maintenance_mode(session: &mut Session, #[default(300)] timeout: u32) -> Result<Map> {
        set_maintenance(session, true, timeout)
    }

    /// Leave maintenance mode.
    #[function(alias = "vmware_esxi.exit_maintenance_mode")]
    pub fn exit_maintenance_mode(
        session: &mut Session,
        #[default(300)] timeout: u32,
    ) -> Result<Map> {
        set_maintenance(session, false, timeout)
    }

    fn set_maintenance(session: &mut Session, wanted: bool, timeout: u32) -> Result<Map> {
        let changes = is_in_maintenance(session)? != wanted;
        if changes {
            let method =
                if wanted { "EnterMaintenanceMode_Task" } else { "ExitMaintenanceMode_Task" };
            let arguments = vec![Element::leaf("timeout", timeout)];
            session.api.run(&session.host, method, arguments, seconds(timeout))?;
        }
        let mut result = mode(wanted);
        result.insert("changes".into(), changes.into());
        Ok(result)
    }

    fn is_in_maintenance(session: &mut Session) -> Result<bool> {
        match session.api.read(&session.host, &[MAINTENANCE])?.text(MAINTENANCE) {
            "" => bail!("the device does not show this user whether it is in maintenance mode"),
            flag => Ok(flag == "true"),
        }
    }

    fn mode(is_in_maintenance: bool) -> Map {
        map! { "maintenanceMode" => if is_in_maintenance { "inMaintenance" } else { "normal" } }
    }

    fn listed(
        session: &mut Session,
        list: (&str, &str),
        properties: &[&str],
    ) -> Result<Vec<Object>> {
        let mut objects = session.api.read_listed(&session.host, list, properties)?;
        objects.sort_by_cached_key(Object::name);
        Ok(objects)
    }

    fn seconds(count: u32) -> Duration {
        Duration::from_secs(count.into())
    }
}
