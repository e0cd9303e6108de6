---
# ansible-playbook roll-out.yml -e roce_host_policy=$PWD/policy.toml [--check]
- name: Roll a RoCE policy out, to one host first
  hosts: "{{ roce_host_hosts | default('all') }}"
  become: true
  gather_facts: "{{ roce_host_gather_facts | default(true) }}"
  serial: [1, 10%, 100%]
  max_fail_percentage: 0
  roles: [roce_host]
