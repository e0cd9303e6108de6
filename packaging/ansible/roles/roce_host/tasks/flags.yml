---
- name: Refuse flags that are not one line of text
  ansible.builtin.fail:
    msg: roce_host_flags must be one line of text
  when: roce_host_flags is not string or roce_host_flags.splitlines() | length > 1

- name: Look for service.env
  ansible.builtin.stat:
    path: /etc/roce-host/service.env
    follow: true
    get_checksum: false
    get_mime: false
    get_attributes: false
  register: roce_host_environment_file

- name: Read service.env
  ansible.builtin.slurp:
    src: /etc/roce-host/service.env
  register: roce_host_environment_before
  no_log: true
  when: roce_host_environment_file.stat.exists

# lineinfile would leave the rest of a value that goes on over several lines, and with it an open quote.
- name: Set ROCE_HOST_FLAGS, and keep the other lines
  vars:
    roce_host_assignment: |-
      (?ms)^[ \t]*ROCE_HOST_FLAGS[ \t]*=[ \t]*(?:"(?:\\.|[^"\\])*"|'[^']*')*(?:\\.|[^\\\r\n])*
    roce_host_line: "ROCE_HOST_FLAGS={{ roce_host_flags | trim | quote }}"
    roce_host_newline: "\n"
    roce_host_backslash: \\  # as a pattern or a replacement writes it
  ansible.builtin.copy:
    content: >-
      {%- set before = roce_host_environment_before.content | default('') | b64decode -%}
      {%- if before is search(roce_host_assignment) -%}
      {{ before | regex_replace(roce_host_assignment, roce_host_line | regex_replace(roce_host_backslash, roce_host_backslash * 2)) }}
      {%- else -%}
      {{ before }}{{ roce_host_newline if before and not before.endswith(roce_host_newline) else '' }}{{ roce_host_line }}{{ roce_host_newline }}
      {%- endif -%}
    dest: /etc/roce-host/service.env
    follow: true
    mode: "{{ roce_host_environment_file.stat.mode | default('0644') }}"
  diff: false
  register: roce_host_environment
