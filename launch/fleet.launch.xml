<launch>
  <arg name="name" default="safecount" description="The node's name, which starts its topics' names"/>
  <arg name="namespace" default="/" description="The node's namespace"/>
  <arg name="params_file" default="$(find-pkg-share safecount)/config/fleet.yaml"
       description="The node's parameters"/>
  <arg name="store" default="$(env HOME)/.ros/safecount"
       description="The folder that keeps checkpoints, properties and results"/>

  <node pkg="safecount" exec="safecount_node" name="$(var name)" namespace="$(var namespace)"
        output="screen">
    <param from="$(var params_file)"/>
    <param name="store" value="$(var store)"/>
  </node>
</launch>
