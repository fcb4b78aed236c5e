<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="safecount rank" {{ self::totals(suites)|safe }}>
{%- for suite in suites %}
  <testsuite name="{{ suite.name }}" {{ self::totals(std::slice::from_ref(suite))|safe }}{% if let Some(note) = suite.note %} note="{{ note }}"{% endif %}>
  {%- for case in suite.cases %}
    <testcase classname="{{ suite.name }}" name="{{ case.name }}" time="{{ "{:.3}"|format(case.seconds) }}">
    {%- match case.outcome -%}
    {%- when Outcome::Passed -%} <system-out>{{ case.words }}</system-out>
    {%- when Outcome::Skipped -%} <skipped message="{{ case.words }}"/>
    {%- when Outcome::Failed(kind) -%} <failure type="{{ kind }}" message="{{ case.words }}">{{ case.words }}</failure>
    {%- when Outcome::Error -%} <error type="failed" message="{{ case.words }}">{{ case.words }}</error>
    {%- endmatch -%}
    </testcase>
  {%- endfor %}
  </testsuite>
{%- endfor %}
</testsuites>
