<launch>
  <arg name="name" default="safecount" description="The node's name, which starts its topics' names"/>
  <arg name="namespace" default="/" description="The node's namespace"/>
  <arg name="params_file" default="$(find-pkg-share safecount)/config/safecount.yaml"
       description="The node's parameters"/>
  <arg name="use_sim_time" default="false" description="Take the time from /clock"/>

  <node pkg="safecount" exec="safecount_node" name="$(var name)" namespace="$(var namespace)"
        output="screen">
    <param from="$(var params_file)"/>
    <param name="use_sim_time" value="$(var use_sim_time)"/>
  </node>
</launch>
