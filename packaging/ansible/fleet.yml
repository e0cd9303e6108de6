---
# ansible-playbook fleet.yml [-e roce_host_reports=$PWD/reports.txt]
# It needs roce-host on the controller too, and fails if a host is odd or silent.
- name: Collect each host's report
  hosts: "{{ roce_host_hosts | default('all') }}"
  become: true
  gather_facts: false
  tasks:
    - name: Check the host
      ansible.builtin.command: /usr/bin/roce-host check --json
      register: roce_host_check
      check_mode: false
      changed_when: false
      failed_when: false
      ignore_unreachable: true

- name: Find the odd ones out
  hosts: localhost
  gather_facts: false
  vars:
    roce_host_expected: "{{ query('inventory_hostnames', roce_host_hosts | default('all')) }}"
    # As pdsh would print them: the prefix ties a report to its name in the inventory.
    roce_host_stream: |
      # check --json
      {% for name in roce_host_expected if hostvars[name].roce_host_check.stdout | default('') %}
      {{ name }}: {{ hostvars[name].roce_host_check.stdout }}
      {% endfor %}
  tasks:
    - name: Save the reports
      ansible.builtin.copy:
        content: "{{ roce_host_stream }}"
        dest: "{{ roce_host_reports }}"
        mode: "0644"
      when: roce_host_reports is defined

    - name: Compare the reports
      ansible.builtin.command:
        argv: ["{{ roce_host_command | default('roce-host') }}", fleet, "-", --expect, "{{ roce_host_expected | join(',') }}"]
        stdin: "{{ roce_host_stream }}"
      register: roce_host_fleet
      check_mode: false
      changed_when: false
      failed_when: false

    - name: Show the comparison
      ansible.builtin.debug:
        msg: "{{ roce_host_fleet.stdout_lines + roce_host_fleet.stderr_lines or roce_host_fleet.msg }}"
      failed_when: roce_host_fleet.rc != 0
