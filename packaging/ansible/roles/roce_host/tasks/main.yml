---
- name: Install
  ansible.builtin.import_tasks: install.yml
  tags: [roce_host_install]

- name: Copy the switch files, which may hold passwords
  ansible.builtin.copy:
    src: "{{ item }}"
    dest: /etc/roce-host/switches/
    mode: "0600"
    directory_mode: "0700"
  loop: "{{ roce_host_switch_files }}"
  diff: false
  register: roce_host_switches
  tags: [roce_host_policy]

# In check mode the plan may lack its program or its switch files. A change is reported already then.
- name: Apply
  ansible.builtin.import_tasks: apply.yml
  when: not (ansible_check_mode and (roce_host_absent | default(false) or roce_host_switches is changed))
  tags: [roce_host_policy]

- name: Set the service's flags
  ansible.builtin.import_tasks: flags.yml
  when: roce_host_flags is defined and roce_host_flags is not none
  tags: [roce_host_service]

- name: Run the service, now and at boot
  ansible.builtin.systemd:
    name: roce-host
    enabled: true
    state: "{{ 'restarted' if roce_host_environment is changed else 'started' }}"
  when: not (ansible_check_mode and roce_host_absent | default(false))
  tags: [roce_host_service]
