<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key><string>{{ job.name }}</string>
  <key>ProgramArguments</key>
  <array><string>{{ job.program }}</string><string>{{ job.pass }}</string></array>
  <key>WorkingDirectory</key><string>{{ job.directory }}</string>
  <key>EnvironmentVariables</key>
  <dict>
    {%- for (name, value) in job.environment %}
    <key>{{ name }}</key><string>{{ value }}</string>
    {%- endfor %}
  </dict>
  {%- match job.when %}
  {%- when When::EveryMinutes(minutes) %}
  <key>StartInterval</key><integer>{{ minutes * 60 }}</integer>
  {%- when When::NightlyAt(hour) %}
  <key>StartCalendarInterval</key>
  <dict><key>Hour</key><integer>{{ hour }}</integer><key>Minute</key><integer>7</integer></dict>
  {%- endmatch %}
  <key>ExitTimeOut</key><integer>300</integer>
  <key>StandardErrorPath</key><string>{{ job.log }}</string>
</dict>
</plist>
