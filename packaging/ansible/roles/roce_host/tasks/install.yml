---
- name: Install the package from a repository
  ansible.builtin.package:
    name: roce-host
    state: present
  when: not roce_host_package_file

- name: Install the package from a file
  when: roce_host_package_file | length > 0
  block:
    - name: Make a temporary folder
      ansible.builtin.tempfile:
        state: directory
      register: roce_host_upload
      check_mode: false
      changed_when: false

    - name: Upload the package
      ansible.builtin.copy:
        src: "{{ roce_host_package_file }}"
        dest: "{{ roce_host_upload.path }}/{{ roce_host_package_file | basename }}"
        mode: "0644"
      register: roce_host_uploaded
      check_mode: false
      changed_when: false
      diff: false

    - name: Install the .deb
      ansible.builtin.apt:
        deb: "{{ roce_host_uploaded.dest }}"
      when: roce_host_package_file.endswith('.deb')

    - name: Install the .rpm
      ansible.builtin.package:
        name: "{{ roce_host_uploaded.dest }}"
        state: present
        disable_gpg_check: true
      when: not roce_host_package_file.endswith('.deb')
  always:
    - name: Remove the temporary folder
      ansible.builtin.file:
        path: "{{ roce_host_upload.path }}"
        state: absent
      when: roce_host_upload.path is defined
      check_mode: false
      changed_when: false

- name: See whether there is a program to plan with
  when: ansible_check_mode
  block:
    - name: Look for it
      ansible.builtin.stat:
        path: /usr/bin/roce-host
        get_checksum: false
        get_mime: false
        get_attributes: false
      register: roce_host_program

    - name: Note its absence
      ansible.builtin.set_fact:
        roce_host_absent: "{{ not roce_host_program.stat.exists }}"
