mkdir -p ~/.config/systemd/user

cat > ~/.config/systemd/user/{{ job.name }}.service <<'UNIT'
[Unit]
Description=thirdshift {{ job.pass }} in {{ self::unit_text(job.directory) }}

[Service]
Type=oneshot
WorkingDirectory={{ self::unit_text(job.directory) }}
{%- for (name, value) in job.environment %}
Environment="{{ name }}={{ self::unit_quoted(value) }}"
{%- endfor %}
ExecStart="{{ self::unit_quoted(job.program) }}" {{ job.pass }}
# On a shutdown thirdshift alone is told, and gets time to push the work.
KillMode=mixed
TimeoutStopSec=5min
UNIT

cat > ~/.config/systemd/user/{{ job.name }}.timer <<'UNIT'
[Unit]
Description=Start {{ job.name }}

[Timer]
{%- match job.when %}
{%- when When::EveryMinutes(minutes) %}
OnCalendar=*:0/{{ minutes }}
{%- when When::NightlyAt(hour) %}
OnCalendar=*-*-* {{ hour }}:07
Persistent=true
{%- endmatch %}
RandomizedDelaySec=60

[Install]
WantedBy=timers.target
UNIT

systemctl --user daemon-reload
systemctl --user enable --now {{ job.name }}.timer
# Keeps your timers running while you are logged out.
loginctl enable-linger
